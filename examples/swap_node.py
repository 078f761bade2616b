"""An ablation: does it help to believe only the boldest agent? Give a file of resolved questions, or use ours."""

import sys
from pathlib import Path

from delphic import Arm, Settings, build_forecast_graph, run_backtest, write_report


def boldest(state):
    last_round = [turn["probabilities"] for turn in state["panel"] if turn["round"] == state["round"]]
    return {"pooled": max(last_round, key=lambda probabilities: max(probabilities.values()))}


data = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("resolved.jsonl")
paper = Settings(preset="infodelphi")
arms = [Arm("paper", paper), Arm("boldest", paper, build_forecast_graph(nodes={"aggregate": boldest}))]

# Both arms send the same prompts, so the second costs nothing.
results = run_backtest(data, f"runs/boldest-{data.stem}", arms)
print(results.arms.to_markdown(), results.comparisons.to_markdown(), sep="\n")
write_report(results, "runs/boldest.html")
