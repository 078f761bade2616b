"""FutureX: weekly questions, whose options exist only inside a prompt."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.domain.utc import known_from, start_of
from delphic.sources.cells import day_if_midnight, structured
from delphic.sources.dataset import Skipped, as_recorded
from delphic.sources.exclusivity import is_exclusive

COLUMNS = frozenset({"id", "prompt", "end_time"})
KNOWN_COLUMNS = COLUMNS | {"level", "ground_truth", "title", "en_title"}
LEAD_TIME = timedelta(days=7)
"""How long before its end a past question is forecast. The live rounds are weekly."""

_BOXED = re.compile(r"\\boxed\{([^{}]+)\}")
_NONE = re.compile(r"none of (the above|these|them|the options)\.?", re.IGNORECASE)
_OPTION = re.compile(r"\s*`?(\S)`?\.\s+(?:the outcome be\s+)?(.*)")


def read_case(row: Mapping[str, Any]) -> Case | Skipped:
    wording, options, is_lettered = read_prompt(row["prompt"])
    if not options:
        return "open-ended"
    end, labels = day_if_midnight(row["end_time"]), list(options.values())
    question = Question.parse(
        {
            "id": row["id"],
            "question": wording,
            "outcomes": labels,
            "exclusive": not is_lettered or is_exclusive(wording, labels),
            "as_of": start_of(end) - LEAD_TIME if "ground_truth" in row else None,
            "closes": end,
            "source": f"level {row['level']}" if row.get("level") else None,
        }
    )
    winners = _winners(row.get("ground_truth"), options)
    if winners is None:
        return Case(question)
    return Case(question, as_recorded({label: label in winners for label in labels}, known_from(end)))


def read_prompt(prompt: str) -> tuple[str, dict[str, str], bool]:
    """The question, its labels by answer key, and whether the keys are letters. An open question has no labels."""
    event, _, instructions = prompt.partition("IMPORTANT:")
    _, quoted, rest = event.partition('to be predicted: "')
    wording, *texts = _split_options(rest.strip().removesuffix('"') if quoted else event)
    if len(texts) > 1:
        keys = [chr(ord("A") + position) for position in range(len(texts))]
        if len(set(texts)) < len(texts):
            texts = [f"{key}. {text}" for key, text in zip(keys, texts, strict=True)]
        return wording, dict(zip(keys, texts, strict=True)), True
    alternatives = [text.strip() for text in _BOXED.findall(instructions)]
    is_choice = len(set(alternatives)) > 1 and re.search(r"\}\s+or\s+\\boxed", instructions)
    return "\n".join([wording, *texts]), {text: text for text in alternatives if is_choice}, False


def _split_options(event: str) -> list[str]:
    """The wording, then each option. Keys run from A through ASCII, so past Z they are punctuation."""
    parts: list[list[str]] = [[]]
    for line in event.split("\n"):
        option = _OPTION.match(line)
        if option and ord(option[1]) == ord("A") + len(parts) - 1 and parts[0]:
            parts.append([option[2]])
        else:
            parts[-1].append(line)
    return ["\n".join(lines).strip() for lines in parts]


def _winners(truth: Any, options: Mapping[str, str]) -> set[str] | None:
    """None while there is no answer."""
    truth = truth.strip() if isinstance(truth, str) else truth
    if isinstance(truth, str) and truth:
        truth = _BOXED.sub(r"\1", truth).strip()
        if truth.startswith("[") and truth.endswith("]"):
            truth = structured(truth, "ground_truth")
        else:
            truth = [truth] if truth in options else truth.split(",")
    known = {label.casefold(): label for label in options.values()}
    winners = set()
    for answer in (str(answer).strip() for answer in truth or ()):
        if label := options.get(answer) or known.get(answer.casefold()):
            winners.add(label)
        elif not _NONE.fullmatch(answer):
            raise InputError(f"ground_truth: {answer[:60]!r} is not one of the options")
    return winners if truth else None
