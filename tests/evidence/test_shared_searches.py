"""Two searches share their results if, and only if, nothing that can change them differs."""

from dataclasses import replace
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda

from delphic import Arm, Settings, build_forecast_graph, forecast_graph, run_backtest
from delphic.domain.utc import start_of
from delphic.evidence.gathering import Searcher
from delphic.evidence.providers import from_retriever
from delphic.evidence.results import StoredResults
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop
from tests.support.questions import ferry, match, read_lines
from tests.support.search_servers import SearchServer
from tests.support.web_server import set_environment

ASKED = []
TOPICS = count()
EARLY = "2020-12-01T12:00+00:00"


class Index(BaseRetriever):
    shelf: str

    def _get_relevant_documents(self, query, *, run_manager):
        ASKED.append((self.shelf, query))
        return [Document(f"{self.shelf} {query} {n}", metadata={"title": self.shelf, "date": EARLY}) for n in range(9)]


@pytest.fixture
def web(monkeypatch):
    with SearchServer() as server:
        set_environment(monkeypatch, server.environment("searxng"))
        yield server


def titles(folder):
    lines = read_lines(folder / "forecasts.jsonl")
    return {line["arm"]: [source["title"] for source in line["sources"]] for line in lines}


SEARCHES = st.tuples(*map(st.sampled_from, ["ab", "xy", (2, 3), (None, "2026-01-01", "2026-02-01")]))


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(SEARCHES, min_size=2, max_size=8))
def test_each_distinct_search_is_made_once(tmp_path, searches):
    results, topic = StoredResults(Workspace.open(tmp_path).ledger), next(TOPICS)
    ASKED.clear()

    async def search(wanted):
        shelf, query, hits, day = wanted
        searcher = Searcher(from_retriever(Index(shelf=shelf)), hits, day and start_of(day), results)
        findings = await searcher.gather([f"{query}{topic}"])
        assert [one.text for one in findings.documents] == [f"{shelf} {query}{topic} {n}" for n in range(hits)]

    eventloop.run(eventloop.for_each(searches, search, 8))
    assert len(ASKED) == len(set(searches))


def test_arms_with_other_retrievers_or_settings_get_their_own_hits(provider, tmp_path):
    def closure(shelf):
        return RunnableLambda(lambda query: Index(shelf=shelf).invoke(query))

    shared = closure("d")
    retrievers = [Index(shelf="a"), Index(shelf="a"), Index(shelf="b"), closure("c"), shared, shared]
    arms = [
        Arm(f"r{n}", Settings(preset="cot"), graph=build_forecast_graph(search=one)) for n, one in enumerate(retrievers)
    ]
    arms.append(Arm("few", Settings(preset="cot", hits=2), graph=arms[0].graph))
    ASKED.clear()
    run_backtest([match(0, evidence=[])], tmp_path / "run", arms)
    assert titles(tmp_path / "run") == {f"r{n}": [shelf] * 5 for n, shelf in enumerate("aabcdd")} | {"few": ["a"] * 2}
    assert sorted(shelf for shelf, _ in ASKED) == list("aabcd")


def test_other_factors_lead_to_other_searches_and_a_rerun_to_none(provider, web):
    provider.script = lambda seen: (seen.purpose == "queries" and {"queries": [f"query {len(provider.seen)}"]}) or None
    web.hits = [web.page("Early", "snippet", EARLY)]
    factor = {"id": "f", "kind": "factor", "name": "Strike risk", "text": "t"}
    informed = build_forecast_graph(nodes={"recall": lambda state: {"memory": [factor]}})
    for graph, searched in (forecast_graph, 1), (forecast_graph, 1), (informed, 2), (informed, 2):
        graph.invoke(ferry(evidence=[], as_of="2026-03-01"))
        assert len(web.queries) == searched


def test_an_empty_or_fresh_search_is_made_again(provider, web):
    def found():
        return forecast_graph.invoke(ferry(evidence=[], as_of="2026-03-01"))["forecast"]["research"]["found"]

    web.hits = []
    assert found() == 0
    web.hits = [web.page("One", "one", EARLY)]
    assert found() == 1
    web.hits.append(web.page("Two", "two", EARLY))
    assert found() == 1
    with replace(Workspace.current(), fresh=True).active():
        assert found() == 2
    assert found() == 2


def test_a_provider_at_another_address_is_another_search(provider, web, monkeypatch):
    question = ferry(evidence=[], as_of="2026-03-01")
    web.hits = [web.page("One", "one", EARLY)]
    forecast_graph.invoke(question)
    with SearchServer() as other:
        set_environment(monkeypatch, other.environment("searxng"))
        forecast_graph.invoke(question)
    assert other.queries == web.queries != []


def test_an_index_that_grew_is_searched_again(provider):
    documents = [Document("one")]
    graph = build_forecast_graph(search=RunnableLambda(lambda query: list(documents)))
    assert graph.invoke("Will it sail?")["forecast"]["research"]["found"] == 1
    documents.append(Document("two"))
    assert graph.invoke("Will it sail?")["forecast"]["research"]["found"] == 2


@pytest.mark.parametrize(
    ("context", "used"),
    [
        ({"preset": "cot"}, True),
        ({"preset": "infodelphi"}, True),
        ({"search": "none"}, False),
        ({"preset": "cot", "search": "none"}, False),
    ],
)
def test_a_retriever_is_used_under_any_preset_unless_search_is_turned_off(provider, context, used):
    graph = build_forecast_graph(search=from_retriever(Index(shelf="a"), seconds=30))
    assert bool(graph.invoke(ferry(), context=context)["forecast"]["research"]) == used
