"""Add a node with state of its own, stop before the pool, and fork the run with and without its boldest agent."""

import json
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver

from delphic import build_forecast_graph


def boldness(turn):
    return max(turn["probabilities"].values())


def find_boldest(state):
    this_round = [turn for turn in state["panel"] if turn["round"] == state["round"]]
    return {"boldest": max(this_round, key=boldness)["agent"]}


graph = build_forecast_graph(
    after={"agent": find_boldest},
    state={"boldest": int},
    checkpointer=InMemorySaver(),
    interrupt_before=["aggregate"],
)
thread = {"configurable": {"thread_id": "review"}}
graph.invoke(
    json.loads(Path(__file__).with_name("question.json").read_text()), thread, context={"preset": "infodelphi"}
)

paused = graph.get_state(thread)
panel, boldest = paused.values["panel"], paused.values["boldest"]
for name, turns in ("Everyone", panel), (f"Without agent {boldest}", [one for one in panel if one["agent"] != boldest]):
    fork = graph.update_state(paused.config, {"panel": turns})
    print(name, graph.invoke(None, fork)["forecast"]["probabilities"])
