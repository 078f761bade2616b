"""Test a node of your own with no key: the scripted model answers, and a temporary folder takes the forecast."""

from tempfile import TemporaryDirectory

from delphic import Workspace, build_forecast_graph
from delphic.testing import ScriptedModel


def most_cautious(state):
    return {"pooled": min((turn["probabilities"] for turn in state["panel"]), key=lambda answer: answer["Yes"])}


def script(call):
    return {"probability": 0.2 if "strike" in call.documents else 0.9}


model = ScriptedModel(script=script)
graph = build_forecast_graph(model=model, nodes={"aggregate": most_cautious})
evidence = [
    {"id": "calm", "text": "The ferry will sail in calm seas."},
    {"id": "strike", "text": "Crews may walk out."},
]

with TemporaryDirectory() as folder, Workspace.open(folder).active():
    result = graph.invoke({"question": "Will the ferry sail?", "evidence": evidence}, context={"rounds": 1})

assert result["forecast"]["pooled"]["Yes"] == 0.2
print(f"One agent read of the strike, and was believed. That took {len(model.calls)} calls.")
