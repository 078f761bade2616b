"""The runs that a rescoring replayed, which hold the evidence and prompts that it lacks."""

from dataclasses import dataclass
from pathlib import Path

from delphic.backtest.folder import RunFolder
from delphic.domain.errors import DelphicError
from delphic.domain.forecast import answer_of
from delphic.ledger import Entry, Ledger

# A rescoring of a rescoring is followed this far.
_DEEPEST = 5


@dataclass(frozen=True)
class Originals:
    """`replayed` has, for each arm that replays a recording, the file or folder and the arm that it came from."""

    replayed: dict[str, tuple[Path, str]]
    folders: dict[Path, RunFolder | None]

    @classmethod
    def of(cls, folder: RunFolder) -> "Originals":
        stored = folder.plan["replayed"].items()
        return cls({arm: (folder.path.resolve() / path, origin) for arm, (path, origin) in stored}, {})

    def find(self, entry: Entry, depth: int = 0) -> tuple[str | None, tuple[Ledger, Entry] | None]:
        """What to tell the reader of a replayed forecast, and the original if it can still be read."""
        if entry.arm not in self.replayed or not entry.forecast or not entry.forecast["panel"]:
            return None, None
        path, arm = self.replayed[entry.arm]
        name, folder = path.resolve().name, self._folder(path)
        said = answer_of(entry.forecast["panel"][0])
        for original in folder.ledger.entries(arm=arm, question_key=entry.question.key) if folder else ():
            if folder and original.forecast and said in map(answer_of, original.forecast["panel"]):
                earlier = Originals(Originals.of(folder).replayed, self.folders)
                if arm in earlier.replayed and depth < _DEEPEST:
                    return earlier.find(original, depth + 1)
                note = f"These answers were replayed from “{arm}” of the run “{name}”, whose evidence and calls follow."
                return note, (folder.ledger, original)
        if path.exists() and not folder:
            return f"These answers were recorded in “{name}”, which holds no evidence or prompts.", None
        return (
            f"These answers were replayed from “{name}”. It has moved or changed, so its evidence is missing.",
            None,
        )

    def _folder(self, path: Path) -> RunFolder | None:
        if path not in self.folders:
            try:
                self.folders[path] = RunFolder.open(path)
            except DelphicError:
                self.folders[path] = None
        return self.folders[path]
