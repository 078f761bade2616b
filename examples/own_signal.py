"""An ablation with a signal of your own: does last week's outcome tell anything about this week's? Needs no key."""

import random
from datetime import date, timedelta

from delphic import Arm, Prediction, Settings, Signal, build_forecast_graph, run_backtest


class LastTime(Signal):
    name = "last time"

    def predict(self, question, known):
        # `known.resolved` holds only what had resolved by `known.as_of`.
        earlier = [case for case in known.resolved if case.question.series == question.series]
        if not earlier:
            return None
        last = max(earlier, key=lambda case: case.resolution.first_known)
        return Prediction({"Yes": 0.9 if last.resolution.known()["Yes"] else 0.1}, strength=1.0)


def invented_weeks():
    """Five rivers, each of which tends to stay as it is."""
    rng = random.Random(0)
    for river in "Ash", "Brook", "Cale", "Dun", "Eden":
        high = rng.random() < 0.5
        for week in range(30):
            asked = date(2025, 1, 6) + timedelta(weeks=week)
            high ^= rng.random() < 0.15
            question = {"question": f"Will the {river} run high this week?", "series": river, "as_of": str(asked)}
            yield question | {"outcome": high, "resolved_on": str(asked + timedelta(days=6))}


prior = Settings(preset="prior")
arms = [Arm("prior", prior), Arm("last-time", prior, build_forecast_graph(signals=[LastTime()]))]
results = run_backtest(list(invented_weeks()), "runs/own-signal", arms)
print(results.arms.to_markdown(), results.comparisons.to_markdown(), sep="\n")
