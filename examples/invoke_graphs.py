"""Forecast, record the outcomes, learn, and forecast again. The data folder is a temporary one."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from delphic import Workspace, forecast_graph, resolve, revision_graph

HERE = Path(__file__).parent
past = [json.loads(line) for line in (HERE / "resolved.jsonl").read_text().splitlines()]

with TemporaryDirectory(ignore_cleanup_errors=True) as folder, Workspace.open(folder).active():
    # The graph never sees a row's outcome.
    for row, result in zip(past, forecast_graph.batch(past, context={"preset": "foco"}), strict=True):
        print(f"{result['forecast'].probabilities['Yes']:.0%}  {row['question']}")
        resolve(row["id"], row["outcome"], on=row["resolved_on"])

    revision = revision_graph.invoke({"as_of": "2026-04-01"})["revision"]
    print(f"Learned from {revision['questions']} questions.")

    forecast = forecast_graph.invoke(json.loads((HERE / "question.json").read_text()))["forecast"]
    print(f"{forecast.probabilities['Yes']:.0%}  {forecast.question}")
    for entry in forecast.memory:
        print(f"Recalled {entry['kind']}: {entry['name']}")
