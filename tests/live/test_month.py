from contextlib import closing

from delphic import Workspace
from tests.support.month import Month


def test_a_month_of_ticks_with_kills_and_failing_requests(site, provider):
    with closing(Month(site, provider)) as month:
        month.play(days=30, posts=27, ticks_a_day=3)
        month.calm()
        assert month.tick() == []
        paid, written = len(provider.seen), len(site.requests)
        site.clock.skip(hours=1)
        assert month.tick() == []
    assert len(provider.seen) == paid and [one.method for one in site.requests[written:]] == ["GET"]
    assert month.counts["kills"] >= 2 and month.counts["failed requests"] >= 15, month.counts

    workspace = Workspace.current()
    made = [entry for entry in workspace.ledger.entries() if entry.forecast]
    assert sorted(entry.question.id for entry in made) == sorted(asked.name for asked in site.questions.values())
    assert {len(asked.forecasts) for asked in site.questions.values()} == {1}
    commented = sorted((one["on_post"], one["text"].split(",")[0].split()[-1]) for one in site.comments)
    assert commented == sorted((int(one.question.id[10:].partition("/")[0]), one.key[:12]) for one in made)
    assert site.refused == []

    assert workspace.ledger.open_questions() == []
    assert workspace.memory.versions().all and any(entry.forecast["memory"] for entry in made)
