"""Evidence that waits on disk gives the same run as evidence that is held."""

import pytest

from delphic import InputError, run_backtest
from delphic.backtest import evidence_spool
from delphic.backtest.arms import arms_of
from delphic.backtest.estimate import estimate
from delphic.backtest.plan import Selection
from delphic.backtest.walk import plan_backtest
from tests.support.questions import match

SEASON = [match(number) for number in range(10)]


def test_a_run_is_the_same_with_its_evidence_on_disk(provider, tmp_path, monkeypatch):
    def planned():
        return plan_backtest(SEASON, tmp_path / "none", arms_of(["infodelphi"]), Selection())

    held = planned()
    run_backtest(SEASON, tmp_path / "held", ["infodelphi"])
    monkeypatch.setattr(evidence_spool, "HELD_CHARS", 400)
    assert sum(bool(case.question.evidence) for case in planned().cases) == 2
    assert estimate(planned()) == estimate(held)
    run_backtest(SEASON, tmp_path / "shelved", ["infodelphi"])
    assert (tmp_path / "held/forecasts.jsonl").read_text() == (tmp_path / "shelved/forecasts.jsonl").read_text()
    assert run_backtest(SEASON, tmp_path / "held", ["infodelphi"]).summary["complete"]
    with pytest.raises(InputError, match="other data"):
        run_backtest([*SEASON[:9], match(9, evidence=["Other news."])], tmp_path / "held", ["infodelphi"])
