"""Where fits are kept, so that each is made once: packed in memory, and the present one in the ledger too."""

from collections import OrderedDict
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import orjson
import zstandard

from delphic.domain.fingerprint import fingerprint
from delphic.ledger import Ledger, outcomes
from delphic.track.known import Span

_NOTE = "fit"
# A stored fit is trusted only by the very code that made it.
_CODE = fingerprint([source.read_text("utf-8") for source in sorted(Path(__file__).parent.glob("*.py"))])
_MAX_BYTES = 100_000_000


class FitCache:
    """The fits of one arm at one revision of the ledger. A fit has several parts, each plain data under a name."""

    def __init__(self, ledger: Ledger, arm: str, revision: int) -> None:
        self._ledger, self._arm, self.revision = ledger, arm, revision
        self._packed: OrderedDict[tuple[Span, str], bytes] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def get(self, span: Span, name: str) -> Any:
        """None if it is not here."""
        if packed := self._packed.get((span, name)):
            return orjson.loads(zstandard.decompress(packed))
        return self.stored(name) if span.until is None else None

    def put(self, span: Span, name: str, part: Any) -> None:
        packed = zstandard.compress(orjson.dumps(part), 1)
        with self._lock:
            self._bytes += len(packed) - len(self._packed.get((span, name), b""))
            self._packed[span, name] = packed
            while self._bytes > _MAX_BYTES:
                self._bytes -= len(self._packed.popitem(last=False)[1])
        if span.until is None and self.revision:
            self._ledger.save_notes(_NOTE, {name: {"stamp": self.stamp, "part": part}}, self._arm)

    def stored(self, name: str) -> Any:
        """A part of the fit that knows every outcome, if an earlier process made it from the same record."""
        note = self.revision and self._ledger.note(_NOTE, name, self._arm)
        return note["part"] if note and note["stamp"] == self.stamp else None

    def earlier(self) -> "FitCache | None":
        """That of the fit in the ledger, if the same code made it at an earlier revision."""
        note = self._ledger.note(_NOTE, "span", self._arm)
        if not note or note["stamp"][0] != _CODE or note["stamp"][1] >= self.revision:
            return None
        cache = FitCache(self._ledger, self._arm, note["stamp"][1])
        cache.stamp = note["stamp"]
        return cache

    @property
    def forecasts(self) -> int:
        """How many of the arm's forecasts had resolved."""
        count: int = self.stamp[2]
        return count

    @cached_property
    def stamp(self) -> list[Any]:
        return [_CODE, self.revision, self.revision and outcomes.count_forecasts(self._ledger, self._arm)]
