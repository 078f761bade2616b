import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from delphic.domain import limits
from delphic.domain.errors import InputError, ServiceError
from delphic.domain.utc import end_of, start_of
from delphic.sources.downloads import fetch
from delphic.sources.exclusivity import is_exclusive
from delphic.sources.files import read_questions
from delphic.sources.panels import read_panels
from delphic.sources.submissions import forecastbench_submission, futurex_submission
from tests.support.benchmark_files import DATES, event, futurex_rows, save, save_round

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.skipif(not DATA.exists(), reason="needs the benchmarks' files")
def test_real_files_are_read_whole():
    names = "polygym/polygym_250.jsonl", "polygym/futurex_231.jsonl", "prophet_arena", "forecastbench"
    datasets = [read_questions(DATA / name) for name in names]
    assert [len(dataset.cases) for dataset in datasets] == [250, 231, 100, 5500]
    assert sum(len(case.question.outcomes) for case in datasets[2].cases) == 1061
    assert not any(dataset.problems or dataset.skipped for dataset in datasets)
    cases = [case for dataset in datasets for case in dataset.cases]
    assert not any(case.resolution.known(case.question.as_of) for case in cases if case.resolution)
    assert len(read_panels(DATA / "panels" / "polygym-gpt-5.4-mini.jsonl")) == 250


def test_polygym_keeps_the_real_close_out_of_the_question(tmp_path):
    row = {"qid": "m", "question": "Will it?\n\nDescription: Rules.", "evidence": [{"doc_id": "d", "content": "News."}]}
    row |= {"evidence_cutoff_date": "2025-09-08", "market_end_date": "2025-12-07", "outcome": False}
    row |= {"resolution_date": "2025-09-09", "market_closed_time": "2025-09-10 04:00:00+00"}
    [case] = read_questions(save(tmp_path / "pool.json", row)).cases
    question = case.question
    assert (question.question, question.description, question.evidence[0].text) == ("Will it?", "Rules.", "News.")
    assert (question.as_of, question.closes) == (start_of("2025-09-08"), end_of("2025-12-07"))
    assert case.resolution.first_known == start_of("2025-09-10T04:00Z")


def test_forecastbench(tmp_path):
    dataset = read_questions(save_round(tmp_path))
    assert dataset == read_questions(tmp_path)
    assert dataset.skipped == {"combination of two questions": 1}
    settled, priced, level = dataset.cases
    assert settled.question.market["Yes"] == 0.37 and "0.37" not in settled.question.description
    assert settled.resolution.known() == {"Yes": True, "No": False}
    assert priced.resolution is None
    assert (level.question.id, level.question.series) == ("2026-03-01/fred/a/b", "fred/a/b")
    assert level.question.question == "Up by the resolution date since 2026-03-01?"
    assert (level.question.current_value, level.question.market, level.question.exclusive) == (4.5, None, False)
    assert level.resolution.unknown(start_of(DATES[0])) == {DATES[0]: False}


def test_prophet_arena(tmp_path):
    [case] = read_questions(save(tmp_path / "a.csv", [event()])).cases
    question = case.question
    assert (question.id, question.market, question.exclusive) == ("GAME-1", {"Ash": 0.62}, True)
    assert (question.as_of, question.closes) == (start_of("2025-07-03T10:00Z"), None)
    assert question.evidence[0].text == "Ash is fit."
    assert case.resolution.first_known == start_of("2025-07-04T12:35Z")


def test_prophet_arena_question_does_not_depend_on_the_result(tmp_path):
    def read(result, outcome):
        info = str({"Ash": {"yes_bid": 99, "yes_ask": 100, "result": result, "rules_primary": "If Ash wins."}})
        return read_questions(save(tmp_path / "a.csv", [event(market_info=info, market_outcome=outcome)])).cases[0]

    won, abandoned = read("yes", "{'Ash': 1, 'Elm': 0, 'Tie': 0}"), read("no", "{'Ash': 0, 'Elm': 0, 'Tie': 0}")
    assert won.question == abandoned.question and won.question.market is None
    assert abandoned.resolution.known() == {"Ash": False, "Elm": False, "Tie": False}


def test_prophet_arena_snapshots_of_one_event_are_kept_apart(tmp_path):
    rows = [event(snapshot_time=f"2025-07-0{day}T10:00Z") for day in (2, 3, 5)]
    dataset = read_questions(save(tmp_path / "a.csv", rows))
    assert [case.question.id for case in dataset.cases] == [f"GAME-1/2025-07-0{day}T10:00:00" for day in (2, 3)]
    assert dataset.skipped == {"snapshot taken after the close": 1}


@pytest.mark.parametrize(
    ("title", "labels", "quotes", "exclusive"),
    [
        ("Who will win the cup?", "A|B|C|D", [], True),
        ("Who will win the cup?", "A|B", [(0.1, 0.2), (0.1, 0.2)], False),
        ("Rainfall?", "Under 5|5 to 9|10-14|15 or more", [], True),
        ("Rainfall?", "Above 5|Above 9", [(0.7, 0.72), (0.28, 0.3)], False),
        ("Which teams finish in the top four?", "A|B|C|D|E", [], False),
        ("Ash vs Elm", "Ash wins by over 3.5|Elm wins by over 3.5", [], False),
        ("Ash vs Elm", "A|B", [(0.7, 0.8), (0.6, 0.7)], False),
        ("Next leader?", "A|B", [(0.7, 0.72), (0.28, 0.3)], True),
        ("Top 14: Ash vs Elm", "Ash win|a draw|Elm win", [], True),
        ("Top 14: Ash vs Elm", "Ash win|Elm win", [], True),
        ("Which range will the price fall in?", "Below $2|At least $2 but below $3|At least $3", [], True),
        ("Which range will the total fall in?", "Low|Middle|High", [], True),
        ("Which range will the price hit?", "$1-$2|$2-$3|$3-$4", [], False),
        ("In which range will it close?", "Above 1|Above 2|Above 3", [], False),
        ("Who leaves?", "A|B", [], False),
    ],
)
def test_exclusivity(title, labels, quotes, exclusive):
    assert is_exclusive(title, labels.split("|"), quotes) == exclusive


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_futurex(tmp_path, suffix):
    path = save(tmp_path / f"past.{suffix}", futurex_rows())
    if suffix == "parquet":
        table = pytest.importorskip("pyarrow").Table.from_pylist(futurex_rows())
        pytest.importorskip("pyarrow.parquet").write_table(table, path)
    dataset = read_questions(path)
    ladder, pair = dataset.cases
    assert (dataset.format, dataset.skipped, ladder.question.exclusive) == ("futurex", {"open-ended": 1}, False)
    assert [label for label, won in ladder.resolution.known().items() if won] == ["over 0", "over 26", "over 32"]
    assert (pair.question.question, pair.question.as_of) == ('Will "X" air?', start_of("2026-01-20"))
    assert pair.resolution.known() == {"Yes": False, "No": True}


def test_futurex_submission(tmp_path):
    path = save(tmp_path / "week.json", futurex_rows())
    forecasts = {"ladder": {f"over {n}": 0.9 if n in (0, 26) else 0.1 for n in range(34)}}
    with pytest.raises(InputError, match=r"1 of 2 questions .*: pair"):
        futurex_submission(path, forecasts)
    rows = futurex_submission(path, forecasts | {"pair": {"Yes": 0.4, "No": 0.6}})
    assert {row["id"]: row["prediction"] for row in rows} == {"ladder": "A, [", "pair": "No", "open": ""}


def test_forecastbench_submission(tmp_path):
    submit = partial(
        forecastbench_submission, save_round(tmp_path), organization="O", model="M", model_organization="P"
    )
    forecasts = {f"2026-03-01/manifold/{name}": {"Yes": 0.0, "No": 1.0} for name in ("m1", "m2")}
    with pytest.raises(InputError, match=r"1 of 3 questions .*fred/a/b"):
        submit(forecasts | {"2026-03-01/fred/a/b": {DATES[0]: 0.2}})
    submission = submit(forecasts | {"2026-03-01/fred/a/b": dict.fromkeys(DATES, 0.2)})
    assert list(submission) == ["organization", "model", "model_organization", "question_set", "forecasts"]
    assert submission["forecasts"][1:] == [
        {"id": "m2", "source": "manifold", "forecast": 0.0, "resolution_date": None},
        *({"id": "a/b", "source": "fred", "forecast": 0.2, "resolution_date": date} for date in DATES),
    ]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a loopback server for the files under `site`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("DELPHIC_DATA_URL", url := f"http://127.0.0.1:{server.server_port}")
    yield url
    server.shutdown()
    server.server_close()


def test_fetch_forecastbench(tmp_path, mirror):
    site = tmp_path / "site"
    save_round(site)
    for kind in ("question_sets", "resolution_sets"):
        [file] = (site / kind).iterdir()
        entry = {"name": file.name, "size": file.stat().st_size, "download_url": f"{mirror}/{kind}/{file.name}"}
        listing = [entry, entry | {"name": "latest-llm.json"}]
        save(site / "repos/forecastingresearch/forecastbench-datasets/contents/datasets" / kind, listing)
    assert read_questions(fetch("forecastbench", tmp_path / "out")) == read_questions(site)


def test_a_failed_download_leaves_the_earlier_file(tmp_path, mirror, monkeypatch):
    served = save(
        tmp_path / "site/datasets/prophetarena/Prophet-Arena-Subset-100/resolve/main/subset_data_100.csv", [event()]
    )
    download = partial(fetch, "prophet-arena-100", tmp_path / "out")
    path = download()
    served.write_text("<html>Sign in to this network</html>")
    with pytest.raises(ServiceError, match="What arrived is not"):
        download()
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(ServiceError, match="sent more than"):
        download()
    served.unlink()
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(ServiceError, match="answered HTTP 404"):
        download()
    monkeypatch.undo()
    assert list(path.parent.iterdir()) == [path] and len(read_questions(path).cases) == 1


@pytest.mark.parametrize(("name", "message"), [("polygym", "PolymktSim"), ("futurx", "Did you mean 'futurex'")])
def test_what_cannot_be_fetched(tmp_path, mirror, name, message):
    with pytest.raises(InputError, match=message):
        fetch(name, tmp_path)
