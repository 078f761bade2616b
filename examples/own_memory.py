"""A memory of your own, as an arm: one page of advice, which the model rewrites as questions resolve."""

from pathlib import Path

from pydantic import BaseModel

from delphic import Arm, Memory, Settings, build_forecast_graph, run_backtest


class Page(BaseModel):
    advice: str


class Notebook(Memory):
    def recall(self, question, as_of):
        page = self.folder / "page.txt"
        return [page.read_text()] if page.exists() else []

    def learn(self, lessons, as_of):
        news = [f"{lesson['question']}\n{lesson['text']}" for lesson in lessons if lesson["results"]]
        task = "Rewrite your advice to a forecaster, in at most three sentences, given these outcomes."
        page = self.ask(task, "\n\n".join([*self.recall(None, as_of), *news]), Page)
        (self.folder / "page.txt").write_text(page.advice)


arms = ["base", Arm("notebook", Settings(preset="base"), build_forecast_graph(memory=Notebook()))]
results = run_backtest(Path(__file__).with_name("resolved.jsonl"), "runs/notebook", arms)
print(results.comparisons.to_markdown())
