"""Start `langgraph dev` in the clone, which opens Studio. Then run this, and watch its thread there."""

import json
import sys
from pathlib import Path

from langgraph_sdk import get_sync_client

client = get_sync_client(url=sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:2024")
question = json.loads(Path(__file__).with_name("question.json").read_text())
thread = client.threads.create()["thread_id"]

for part in client.runs.stream(thread, "forecast", input=question, context={"agents": 4}, stream_mode="updates"):
    if part.event == "error":
        sys.exit(part.data["message"])
    if part.event == "updates":
        print("Finished", *part.data)
print(client.threads.get_state(thread)["values"]["forecast"]["probabilities"])
