"""A user's own signal: what it may see, and how it earns a weight."""

import random
import runpy
from pathlib import Path

import pytest

from delphic import Prediction, Settings, Signal, build_forecast_graph
from delphic.domain.errors import ForecastError, InputError
from delphic.domain.pooling import sigmoid
from delphic.runtime.workspace import Workspace
from tests.support.track_world import World, ask, day, forecast, name, settled, weight

PRIOR = Settings(preset="prior")


class Says(Signal):
    def __init__(self, answer, name="mine", cold_weight=0.0):
        self.answer, self.name, self.cold_weight, self.saw = answer, name, cold_weight, []

    def predict(self, question, known):
        self.saw.append(known)
        return self.answer


def run(signal, **fields):
    return build_forecast_graph(signals=[signal]).invoke({"question": "Rain?", **fields}, context=PRIOR)["forecast"]


def test_the_example_beats_the_prior(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = runpy.run_path(Path(__file__).parents[2] / "examples" / "own_signal.py")["results"]
    brier = {row["arm"]: row["brier"] for row in results.arms.rows}
    assert brier["last-time"] < brier["prior"] - 0.02


def test_a_signal_sees_only_the_past_and_never_its_own_result():
    early, late, own = ask("Early?", id="early"), ask("Late?", id="late"), ask("Rain?", 10, id="own")
    Workspace.current().ledger.resolve([settled(early, True, 5), settled(late, True, 15), settled(own, True, 12)])
    evidence = [{"text": text, "published": day(on).isoformat()} for text, on in (("old", 9), ("new", 11))]
    run(signal := Says(None), id="own", as_of=day(10).isoformat(), evidence=evidence)
    [known] = signal.saw
    assert known.as_of == day(10)
    assert [case.question.id for case in known.resolved] == ["early"]
    assert [document.text for document in known.documents] == ["old"]


def test_a_signal_pulls_by_its_cold_weight_and_its_strength():
    def yes(strength, cold_weight):
        return run(Says(Prediction({"Yes": 0.9}, strength), cold_weight=cold_weight))["probabilities"]["Yes"]

    assert 0.5 == yes(1, 0) == yes(0, 1) < yes(0.3, 1) < yes(1, 1) <= 0.9


@pytest.mark.parametrize("informed", [False, True])
def test_an_untrusted_signal_earns_a_weight_only_by_skill(tmp_path, informed):
    world, rng, made, cases = World(tmp_path), random.Random(0), [], []
    for number in range(300):
        question, truth = ask(f"{name(number)}?", number // 5), rng.gauss(0, 2)
        said = Prediction({"Yes": sigmoid(truth if informed else rng.gauss(0, 2))})
        made.append((question, forecast(world.empty, question, signals=[Says(said)])))
        cases.append(settled(question, rng.random() < sigmoid(truth), number // 5 + 1))
    world.store(made)
    world.ledger.resolve(cases)
    signals = [Says(Prediction({"Yes": 0.9}), one) for one in ("mine", "other")]
    answer = forecast(world.at(), ask("New?", 900), signals=signals)
    assert weight(answer, "mine") > 0.5 if informed else weight(answer, "mine") == 0
    assert weight(answer, "other") == 0


@pytest.mark.parametrize(
    "answer", [0.9, Prediction({"Maybe": 0.9}), Prediction({"Yes": float("nan")}), Prediction({"Yes": 0.9}, 2)]
)
def test_a_bad_prediction_names_its_signal(answer):
    with pytest.raises(ForecastError, match="'mine'"):
        run(Says(answer))


@pytest.mark.parametrize(
    ("signals", "cause"),
    [
        ([Says], "not an instance"),
        ([Says(None, "")], "needs a `name`"),
        ([Says(None, "price")], "is taken"),
        ([Says(None), Says(None)], "is taken"),
        ([Says(None, cold_weight=-1)], "0 or more"),
    ],
)
def test_bad_signals_are_refused_by_the_builder(signals, cause):
    with pytest.raises(InputError, match=cause):
        build_forecast_graph(signals=signals)
