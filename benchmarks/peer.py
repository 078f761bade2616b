"""Metaculus's template bot on a file of questions. Run by throughput.py, with the peer's own Python."""

import asyncio
import json
import os
import sys
from pathlib import Path

# Otherwise importing it fetches a price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from forecasting_tools import BinaryQuestion, GeneralLlm, TemplateBot


async def main(questions: Path, predictions: int, concurrency: int) -> None:
    model = GeneralLlm(model="openai/gpt-4o-mini", base_url=os.environ["OPENAI_BASE_URL"])
    TemplateBot._concurrency_limiter = asyncio.Semaphore(concurrency)
    bot = TemplateBot(
        predictions_per_research_report=predictions,
        llms=dict.fromkeys(("default", "summarizer", "researcher", "parser"), model),
    )
    rows = map(json.loads, questions.read_text().splitlines())

    async def work() -> None:
        for row in rows:
            await bot.forecast_question(
                BinaryQuestion(question_text=row["question"], background_info=row["description"])
            )

    await asyncio.gather(*(work() for _ in range(concurrency)))


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
