import random
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

from delphic.domain.errors import StorageError
from delphic.memory.foco import store as store_module
from delphic.memory.foco.entries import Version
from delphic.memory.foco.store import MemoryStore
from tests.support.memory_writer import ENTRIES_A_VERSION, add_version
from tests.support.servers import REPOSITORY, chroma_server, eventually


@pytest.fixture(params=["folder", "server"])
def address(request, tmp_path):
    if request.param == "folder":
        yield tmp_path, None
    else:
        with chroma_server(tmp_path / "server") as url:
            yield tmp_path, url


def test_a_reader_sees_what_another_wrote_as_of_any_time(address):
    writer, reader = MemoryStore(*address), MemoryStore(*address)
    assert reader.versions().head == 0 and reader.search("x", 0, 5) == []
    first, second = add_version(writer, "apples"), add_version(writer, "engines")
    versions = reader.versions()
    assert versions.all == [first, second]
    assert [versions.at(moment) for moment in (datetime(2020, 1, 1, tzinfo=UTC), first.as_of, None)] == [0, 1, 2]
    assert reader.search("motor", 2, 1)[0][0] == "test/engines"
    assert reader.search("motor", 1, 1)[0][0] == "test/apples"


def test_of_two_writers_one_wins_and_the_other_builds_again(address):
    slow, quick, heads = MemoryStore(*address), MemoryStore(*address), []

    def build(versions):
        heads.append(versions.head)
        if len(heads) == 1:
            add_version(quick, "quick")
        return Version(number=heads[-1] + 1, as_of=datetime.now(UTC), cause="slow")

    slow.commit(build)
    assert heads == [0, 1]
    assert [version.cause for version in quick.versions().all] == ["quick", "slow"]


def test_a_newer_format_is_refused(address, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(store_module, "FORMAT", 2)
        add_version(MemoryStore(*address), "new")
    with pytest.raises(StorageError, match="newer Delphic"):
        MemoryStore(*address).versions()


def test_four_processes_and_ten_kills_lose_nothing_that_was_acknowledged(address):
    """Chroma hides damage below 1,000 records, so this goes to 3,000."""
    folder, url = address
    wanted, chance, log = 3000 // ENTRIES_A_VERSION, random.Random(0), folder / "acknowledged"
    command = [sys.executable, "-m", "tests.support.memory_writer", folder, url or "", str(wanted)]
    with log.open("a") as output:
        writers = [subprocess.Popen(command, stdout=output, cwd=REPOSITORY) for _ in range(4)]
        for kill in range(10):
            eventually(lambda kill=kill: len(log.read_text().splitlines()) > 7 * kill)
            time.sleep(chance.random() / 5)
            victim = writers[kill % 4]
            assert victim.poll() is None
            victim.kill()
            victim.wait()
            writers[kill % 4] = subprocess.Popen(command, stdout=output, cwd=REPOSITORY)
        assert [writer.wait(600) for writer in writers] == [0] * 4

    store = MemoryStore(folder, url)
    versions = store.versions()
    assert versions.head >= wanted
    for number, mark in map(str.split, log.read_text().splitlines()):
        assert versions.all[int(number) - 1].cause == mark
    assert len(store.search("anything", versions.head, 5000)) == versions.head * ENTRIES_A_VERSION
