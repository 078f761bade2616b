"""Filling out a subcategory with the entries nearest to a question."""

import pytest

from delphic import Workspace, build_forecast_graph
from delphic.memory.foco import store
from delphic.memory.foco.chroma import ChromaFolder
from delphic.memory.foco.portable import MemoryFile, import_memory
from tests.support.questions import LEAF, match

FOOTBALL = {"Match odds": "Bookmakers' odds are the best summary of a football match.", "Draws": "Allow for a draw."}
PRICES = {f"Volatility {letter}": f"Scale the gap to the threshold by volatility, {letter}." for letter in "abcdefg"}
ROCKETS = {"Launch scrubs": "Rocket launches are often scrubbed for weather at the pad.", "Quorum": "Votes need one."}


@pytest.fixture(autouse=True)
def memory(provider):
    held = {LEAF: FOOTBALL, "markets/price_threshold": PRICES, "general/deadline_event": ROCKETS}
    subcategories = {
        leaf: {"entries": [{"kind": "factor", "name": name, "text": text} for name, text in entries.items()]}
        for leaf, entries in held.items()
    }
    file = MemoryFile(format="delphic-memory", format_version=1, as_of="2026-02-01", subcategories=subcategories)
    import_memory(Workspace.current().memory, file)


def recalled(subcategory, row=None, **settings):
    graph = build_forecast_graph(nodes={"classify": lambda state: {"subcategory": subcategory}})
    forecast = graph.invoke(row or match(70), context={"preset": "foco"} | settings)["forecast"]
    return [entry["name"] for entry in forecast["memory"]]


def test_a_thin_subcategory_takes_nothing_that_is_far():
    assert recalled(LEAF) == list(FOOTBALL)


@pytest.mark.parametrize("chosen", [None, "markets/price_touch", "markets/price_threshold"])
def test_a_question_that_is_filed_wrongly_or_nowhere_still_gets_its_entries(provider, chosen):
    assert set(FOOTBALL) <= set(recalled(chosen))
    assert f"Learned on {LEAF} questions" in provider.seen[-1].prompt


def test_an_entry_on_the_same_topic_is_found_wherever_it_is_filed():
    launch = match(70, question="How many times will the rocket's launch be scrubbed for weather?")
    assert recalled("nature/local_weather", launch) == ["Launch scrubs"]


def test_an_empty_subcategory_is_filled_from_one_that_adjoins_it():
    names = recalled("markets/price_touch", match(70, question="Will Bitcoin hit $90,000 at any time in March?"))
    assert len(names) == 6 and set(names) < set(PRICES)


def test_borrowing_keeps_to_the_date_and_the_settings():
    assert recalled(None, match(3)) == recalled(None, borrow=0) == recalled(None, factors=False) == []
    assert recalled(None, borrow=1) == ["Match odds"]


def test_recall_uses_the_vectors_in_chroma_and_opens_it_once(monkeypatch):
    opened, open_chroma = [], ChromaFolder.open
    monkeypatch.setattr(ChromaFolder, "open", lambda self, **options: opened.append(1) or open_chroma(self, **options))
    monkeypatch.setattr(
        store.MINILM, "embed", lambda texts, embed=store.embed: embed([t for t in texts if "odds" not in t])
    )
    with Workspace.open(Workspace.current().memory.folder.parent).active():
        assert recalled(None) == recalled(None) != []
    assert opened == [1]
