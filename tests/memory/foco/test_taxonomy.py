"""The embedder and the taxonomy, on the real MiniLM model."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from delphic.domain.question import Question
from delphic.memory import embedder
from delphic.memory.embedder import embed
from delphic.memory.foco import taxonomy
from delphic.memory.foco.taxonomy import Subcategory, Taxonomy, seed_leaves
from delphic.system import folders

LOTTERY = Subcategory(
    id="chance/lottery",
    description="The result of a lottery or a coin toss.",
    examples=("Will the Powerball jackpot be won on Saturday?", "Will the coin toss land heads?"),
)


@pytest.fixture(scope="module")
def seed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setattr(folders, "cache_folder", lambda: folder)
        yield Taxonomy(seed_leaves())


@pytest.fixture
def embedded(monkeypatch, tmp_path):
    """The texts that the taxonomy embeds, starting from an empty cache."""
    texts = []
    monkeypatch.setattr(folders, "cache_folder", lambda: tmp_path / "cache")
    for module in taxonomy, embedder:
        monkeypatch.setattr(module, "embed", lambda batch: texts.extend(batch) or embed(batch))
    taxonomy._vectors.cache_clear()
    return texts


@pytest.fixture
def refusing_hub():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_error(403)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def embed_in_new_process(hub, **environment):
    code = "from delphic.memory.embedder import embed; print(embed(['Will it snow?']).tobytes().hex())"
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def match_afresh(leaves):
    taxonomy._vectors.cache_clear()
    return Taxonomy(leaves).match(Question(question="Who wins the draw?"))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.text(st.characters(exclude_categories=())), max_size=4))
def test_any_text_has_a_unit_vector_that_ignores_its_batch(texts):
    together = embed(texts)
    assert together.shape == (len(texts), 384) and together.dtype == np.float32
    for text, row in zip(texts, together, strict=True):
        embedder._embed_one.cache_clear()
        assert np.array_equal(embed([text])[0], row)
        assert np.linalg.norm(row) == pytest.approx(1, abs=1e-5)


def test_threads_get_the_same_vectors():
    texts = [f"Will it rain {'again ' * count}tomorrow?" for count in range(24)]
    alone = embed(texts)
    embedder._embed_one.cache_clear()
    with ThreadPoolExecutor(8) as pool:
        assert np.array_equal(np.concatenate(list(pool.map(lambda text: embed([text]), texts))), alone)


def test_only_the_start_of_a_long_text_counts():
    short, long = embed(["rain " * 100, "rain " * 100 + "Bitcoin \ud800" * 100_000])
    assert np.array_equal(short, long)


def test_a_cached_model_loads_silently_and_asks_the_hub_nothing(refusing_hub):
    expected = embed(["Will it snow?"]).tobytes().hex()
    run = embed_in_new_process(refusing_hub)
    assert (run.stdout.strip(), run.stderr, refusing_hub.paths) == (expected, "", [])


def test_a_failed_download_says_what_to_do(refusing_hub, tmp_path):
    run = embed_in_new_process(refusing_hub, HF_HUB_CACHE=str(tmp_path))
    message = run.stderr.splitlines()[-1]
    assert refusing_hub.paths and run.stdout == ""
    assert "ServiceError" in message and "--set memory=none" in message


@pytest.mark.parametrize("bad", ["sports", "a/b/c", "Sports/win", "a/b c", "a/", "../b", "a/b\nc", "a/" + "b" * 200])
def test_a_leaf_id_is_two_snake_case_names(bad):
    with pytest.raises(ValidationError):
        Subcategory(id=bad, description="Anything.")


@pytest.mark.parametrize(
    ("text", "leaf"),
    [
        ("Will Feyenoord win on 2031-02-08?", "sports/match_winner"),
        ("Will Ajax vs. Twente end in a draw?", "sports/match_draw"),
        ("Will Oracle shares close above $150 on 4 May?", "markets/price_threshold"),
        ("Will Oracle dip to $150 in May?", "markets/price_touch"),
        ('Will Oracle say "Cloud" on its earnings call?', "speech/word_mention"),
        ("Who will win the Kenyan presidential election?", "politics/election_winner"),
        ("Will Hülkenberg take pole for the Miami Grand Prix?", "sports/race_result"),
        ("Will Bottas set the fastest lap in the Spanish Grand Prix?", "sports/race_result"),
        ("Will Everton finish sixth in the standings?", "sports/season_standing"),
        ("Will Everton win the FA Cup?", "sports/tournament_winner"),
        ("Will Norway ban fireworks before 2030?", "politics/policy_change"),
        ("Will the harbour ferry carry paying passengers before 1 July 2029?", "general/deadline_event"),
        ("Will the new library open by May?", "general/deadline_event"),
        ("Will the violin fetch more than $2 million?", "general/statistic_level"),
    ],
)
def test_questions_are_filed_by_form(seed, text, leaf):
    match = seed.match(Question(question=text))
    assert match.ranked[0] == leaf
    assert sorted(match.ranked) == sorted(seed.leaves)


def test_only_a_familiar_form_is_clear(seed):
    assert seed.match(Question(question="Will Ajax vs. Twente end in a draw?")).clear
    assert not seed.match(Question(question="Is sourdough tastier with rye?")).clear
    assert not seed.match(Question(question="???")).clear


def test_a_tie_is_unclear_and_ignores_the_order_of_leaves(seed):
    twins = [LOTTERY, LOTTERY.model_copy(update={"id": "chance/raffle"})]
    question = Question(question=LOTTERY.examples[0])
    assert Taxonomy(twins).match(question) == Taxonomy(twins[::-1]).match(question)
    assert not Taxonomy(twins).match(question).clear


def test_the_day_does_not_move_a_match(seed):
    days = ["2031-02-08", "March 3, 2029", "14 October", "Sept 2nd"]
    first, *others = (seed.match(Question(question=f"Will Feyenoord win on {day}?")) for day in days)
    assert others == [first] * 3


def test_a_new_leaf_draws_its_questions(seed):
    grown = Taxonomy([*seed_leaves(), LOTTERY])
    plain = grown.match(Question(question="Will the Super Bowl coin toss be tails?"))
    assert plain.clear and plain.ranked[0] == LOTTERY.id
    worded_like_a_tournament = grown.match(Question(question="Will anyone win the EuroMillions jackpot?"))
    assert not worded_like_a_tournament.clear and LOTTERY.id in worded_like_a_tournament.ranked[:2]


def test_neighbours_are_near_and_siblings_come_first(seed):
    near = seed.neighbours("markets/price_touch")
    assert near[:2] == ["markets/price_threshold", "markets/price_direction"]
    assert "economy/series_direction" in near
    assert not {"markets/price_touch", "sports/match_winner"} & set(near)


def test_a_reworded_leaf_is_a_duplicate_and_a_new_form_is_not(seed):
    reworded = Subcategory(
        id="finance/rate_setting",
        description="Interest rate decisions by central banks.",
        examples=("Will the Bank of England lower rates in August?", "Will the Fed hold at its next meeting?"),
    )
    assert seed.duplicate_of(reworded) == "economy/central_bank_decision"
    assert seed.duplicate_of(LOTTERY) is None
    assert seed.duplicate_of(LOTTERY.model_copy(update={"id": "sports/match_draw"})) == "sports/match_draw"


def test_tiny_taxonomies(seed):
    question = Question(question=LOTTERY.examples[0])
    empty, single = Taxonomy([]), Taxonomy([LOTTERY])
    assert (empty.match(question).ranked, empty.duplicate_of(LOTTERY), empty.neighbours(LOTTERY.id)) == ([], None, [])
    assert (single.match(question).ranked, single.neighbours(LOTTERY.id)) == ([LOTTERY.id], [])


def test_only_new_leaves_are_embedded(embedded):
    leaves = seed_leaves()[:2]
    Taxonomy(leaves)
    assert embedded == []
    match_afresh(leaves)
    embedded.clear()
    match_afresh([*leaves, LOTTERY])
    assert len(embedded) == 1 + 1 + len(LOTTERY.examples)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: bytes(len(data)), lambda data: data[1:] + b"x"]
)
def test_a_damaged_cache_is_rebuilt(embedded, damage):
    expected = match_afresh([LOTTERY])
    [path] = folders.cache_folder().glob("leaves/*")
    intact = path.read_bytes()
    path.write_bytes(damage(intact))
    assert match_afresh([LOTTERY]) == expected
    assert path.read_bytes() == intact


def test_an_unwritable_cache_is_harmless(embedded):
    folders.cache_folder().write_text("a file where the folder should be")
    assert match_afresh([LOTTERY]).ranked == [LOTTERY.id]
