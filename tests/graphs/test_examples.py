from tests.support.programs import example_runner, working_beside
from tests.support.servers import REPOSITORY


def test_reviewing_a_panel(provider, tmp_path, monkeypatch, capsys):
    answers = iter([0.5, 0.5, 0.5, 0.4, 0.4, 0.99])
    provider.script = lambda seen: {"rationale": "", "cited": [], "probability": next(answers)}
    with working_beside(REPOSITORY / "examples", tmp_path, monkeypatch) as folder:
        everyone, without = example_runner(folder, monkeypatch, capsys)("review_panel.py").splitlines()
    assert "'Yes': 0.9" in everyone and "'Yes': 0.4" in without
