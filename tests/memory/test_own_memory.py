"""A user's own `Memory` and embeddings, and what Delphic enforces around every kind."""

import json
import runpy
import shutil
import threading
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

import delphic
from delphic import Arm, Settings, Workspace, build_forecast_graph, build_revision_graph, run_backtest
from delphic.domain.errors import DelphicError, HaltError
from delphic.domain.memories import MEMORIES
from delphic.memory import Memory
from tests.support.learning import FOCO, entries, learn, resolved, small_model
from tests.support.provider import LESSON
from tests.support.questions import match, read_lines, write_lines

SEASON = [match(number) for number in range(9)]


class Line(BaseModel):
    line: str


class Diary(Memory):
    """It takes no notice of `as_of`."""

    def recall(self, question, as_of):
        return [path.read_text() for path in sorted(self.folder.iterdir())]

    def learn(self, lessons, as_of):
        for lesson in lessons:
            line = self.ask("Sum this up.", lesson["question"] + lesson["text"], Line).line
            (self.folder / lesson["question_id"]).write_text(f"diary of {lesson['question_id']}: {line}")


def forecast(as_of=None, context=FOCO, **parts):
    return build_forecast_graph(**parts).invoke(match(99, as_of=as_of), context=context)["forecast"]


def test_a_registered_kind_needs_no_other_change(provider, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(MEMORIES, "diary", f"{__name__}:Diary")
    questions = write_lines(tmp_path / "season.jsonl", SEASON)
    cli("backtest", questions, "--out", tmp_path / "run", "--preset", "base", "--set", "memory=diary")
    assert "diary of m0" in provider.asked("forecast")[-1].prompt
    cli("report", tmp_path / "run", "--out", tmp_path / "report.html")

    resolved(match(0))
    [revision] = cli("learn", "--set", "memory=diary", "--json").lines
    assert (revision["usage"]["calls"], revision["changed"]) == (1, True)
    assert not cli("learn", "--set", "memory=diary", "--json").lines[0]["changed"]
    assert len(forecast(context={"memory": "diary"})["memory"]) == 1
    assert cli("memory", "judge", "--set", "memory=diary", "--json").lines[0]["subcategory"] == "diary"


def test_a_memory_that_ignores_time_cannot_look_ahead(provider):
    resolved(match(0), match(70))
    assert learn("2026-03-01", build_revision_graph(memory=Diary))["questions"] == 1
    assert [entry["text"][:11] for entry in forecast("2026-03-01", memory=Diary())["memory"]] == ["diary of m0"]
    earlier = forecast("2026-02-28", memory=Diary())
    assert earlier["memory"] == [] and "after as_of" in earlier["notes"][0]


def test_arms_that_share_one_object_share_nothing_learned(provider, tmp_path):
    class Counter(Memory):
        def __init__(self):
            self.seen = []

        def recall(self, question, as_of):
            return list(self.seen)

        async def learn(self, lessons, as_of):
            self.seen += [lesson["question_id"] for lesson in lessons]

    graph = build_forecast_graph(memory=Counter())
    run_backtest(SEASON, tmp_path, [Arm(name, Settings(preset="base"), graph) for name in "ab"], period_days=4)
    last = [line for line in read_lines(tmp_path / "forecasts.jsonl") if line["id"] == "m8"]
    for line in last:
        assert sorted(entry["text"] for entry in line["memory"]) == [f"m{number}" for number in range(7)]
    assert len(last) == 2


def test_learning_that_breaks_off_is_dated_and_resumes_for_free(provider, monkeypatch):
    def broken(self, lessons, as_of, whole=Diary.learn):
        whole(self, lessons[:1], as_of)
        raise OSError("disk full")

    resolved(match(0), match(1))
    graph = build_revision_graph(memory=Diary)
    with monkeypatch.context() as patch:
        patch.setattr(Diary, "learn", broken)
        revision = learn(graph=graph)
    assert revision["failures"] == ["The memory Diary could not learn: OSError: disk full"]
    assert forecast("2026-02-01", memory=Diary)["memory"] == []
    assert learn(graph=graph)["changed"] and len(provider.asked("Line")) == 2
    assert len(forecast(memory=Diary)["memory"]) == 2


def test_a_memorys_own_langchain_calls_are_counted_and_budgeted(provider):
    class Chatty(Diary):
        def learn(self, lessons, as_of):
            schema = {"name": "Line", "schema": Line.model_json_schema()}
            ChatOpenAI(model="gpt-5-mini").invoke("Hm.", response_format={"type": "json_schema", "json_schema": schema})

    resolved(match(0))
    graph = build_revision_graph(memory=Chatty)
    with Workspace.current().with_budget(1e-9).active(), pytest.raises(HaltError):
        learn(graph=graph)
    assert not provider.asked("Line")
    assert learn(graph=graph)["usage"]["calls"] == 1


@pytest.mark.parametrize(("parts", "kind"), [({}, "reflexion"), ({}, "episodic"), ({"memory": Diary}, "none")])
def test_what_the_embedded_model_learns_is_its_own_in_every_kind(provider, parts, kind):
    small, context = small_model(provider), {"memory": kind}
    resolved(match(0))
    learn(None, build_revision_graph(model=small, **parts), memory=kind)
    assert len(forecast(None, context, model=small, **parts)["memory"]) == 1
    assert forecast(None, context, **parts)["memory"] == []
    assert learn(None, build_revision_graph(**parts), memory=kind)["questions"] == 1
    assert len(forecast(None, context, **parts)["memory"]) == 1


@pytest.mark.parametrize("kind", ["foco", "reflexion", "episodic"])
def test_what_the_embedded_model_of_7b9a092_learned_opens_and_stays_its_own(provider, home, kind):
    """That commit made the archive, by learning two invented matches into each kind on `small_model`."""
    shutil.unpack_archive(Path(__file__).with_name("7b9a092-embedded.tar.xz"), home)
    assert len(forecast(None, {"memory": kind}, model=small_model(provider))["memory"]) == 2
    assert forecast(None, {"memory": kind})["memory"] == []
    assert learn(None, memory=kind)["questions"] == 2
    assert len(forecast(None, {"memory": kind})["memory"]) == 2


def test_a_hosted_model_that_reviews_the_embedded_models_forecast_is_not_shown_its_memory(provider):
    small = small_model(provider)
    resolved(match(0), match(1))
    learn(None, build_revision_graph(model=small))
    assert forecast(model=small)["memory"]
    delphic.resolve("m99", True)
    provider.seen.clear()
    learn(None)
    assert len(provider.asked("diagnose")) == 3
    assert not any(LESSON in call.prompt for call in provider.asked("diagnose") + provider.asked("revise"))


@pytest.mark.parametrize(
    "recalled", [["Mind the tide."], "Mind the tide.", [{"kind": "hunch", "text": "Mind the tide."}]]
)
def test_a_swapped_recall_reaches_the_prompt(provider, recalled):
    forecast(nodes={"recall": lambda state: {"memory": recalled}})
    assert "- Mind the tide." in provider.seen[-1].prompt


def test_what_cannot_be_used_is_named(provider):
    class Numbers(Memory):
        def recall(self, question, as_of):
            return [7]

    locked = Diary()
    locked.lock = threading.Lock()
    for parts, message in [
        ({"nodes": {"recall": lambda state: {"memory": [7]}}}, "node 'recall' must recall strings"),
        ({"memory": Numbers}, "memory Numbers must recall strings"),
        ({"memory": locked}, "Make its clients in `open`"),
        ({"memory": "reflexion"}, "takes a delphic.Memory"),
        ({"embeddings": "minilm"}, "takes a LangChain Embeddings"),
    ]:
        with pytest.raises(DelphicError, match=message):
            forecast(**parts)


def test_vectors_of_different_embedders_never_mix(provider):
    class Vectors(Memory):
        def recall(self, question, as_of):
            return [str(len(json.loads(path.read_text()))) for path in self.folder.iterdir()]

        def learn(self, lessons, as_of):
            for lesson in lessons:
                (self.folder / lesson["key"]).write_text(json.dumps(self.embed([lesson["text"]])[0].tolist()))

    resolved(match(0), match(1))
    learn()
    learn(memory="episodic")
    for size in 8, 16, 384:
        embeddings = DeterministicFakeEmbedding(size=size) if size < 384 else None
        learn(graph=build_revision_graph(memory=Vectors, embeddings=embeddings))
        assert [one["text"] for one in forecast(memory=Vectors, embeddings=embeddings)["memory"]] == [str(size)] * 2
        assert len(forecast(None, {"memory": "episodic"}, embeddings=embeddings)["memory"]) == 2
        by_model = len(provider.asked("classify"))
        filed = forecast(embeddings=embeddings)
    assert len(provider.asked("classify")) == by_model and len(filed["memory"]) == len(entries()) == 2


@pytest.mark.parametrize(
    ("name", "run", "arm"), [("memory", "notebook", "notebook"), ("embeddings", "embeddings", "words")]
)
def test_the_examples(provider, tmp_path, monkeypatch, name, run, arm):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[2] / "examples" / f"own_{name}.py")
    recalled = {arm: [], "others": []}
    for line in read_lines(tmp_path / "runs" / run / "forecasts.jsonl"):
        recalled[arm if line["arm"] == arm else "others"] += [entry["id"] for entry in line["memory"]]
    assert recalled[arm] and recalled[arm] != recalled["others"]
