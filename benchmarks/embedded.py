"""The embedded model: the README's example, and what the order of a prompt saves it.

python -m benchmarks.embedded
"""

import os
import tempfile
import time
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.outputs import ChatResult

from benchmarks.workload import DELPHIC, question, timed
from delphic import build_forecast_graph
from delphic.models.embedded import ChatEmbedded
from delphic.models.specs import EMBEDDED


class Unshared(ChatEmbedded):
    """As if each prompt began with what is particular to its agent and round."""

    def _generate(self, messages: list[BaseMessage], *rest: Any, **options: Any) -> ChatResult:
        system, prompt = messages
        return super()._generate([SystemMessage(f"{uuid4().hex[:4]} {system.text}"), prompt], *rest, **options)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DELPHIC_HOME"] = folder
        run = timed(*DELPHIC, "forecast", "examples/question.json", "--model", EMBEDDED)
        print(f"The example: {run.seconds:.0f} s, {run.megabytes:.0f} MB")
        name = EMBEDDED.partition(":")[2]
        ChatEmbedded(model=name).invoke("Load.", max_tokens=1)
        for kind in ChatEmbedded, Unshared:
            graph, began = build_forecast_graph(model=kind(model=name, temperature=0)), time.monotonic()
            usage = graph.invoke(question(0), context={"preset": "infodelphi"})["forecast"]["usage"]
            print(f"{kind.__name__}: {time.monotonic() - began:.0f} s, {usage}")


if __name__ == "__main__":
    main()
