"""FutureX: weekly questions, whose options exist only inside a prompt."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.utc import known_from, start_of
from delphic.sources.cells import day_if_midnight, is_blank, structured
from delphic.sources.dataset import Skipped, as_recorded
from delphic.sources.exclusivity import is_exclusive

COLUMNS = frozenset({"id", "prompt", "end_time"})
KNOWN_COLUMNS = COLUMNS | {"level", "ground_truth", "title", "en_title"}
LEAD_TIME = timedelta(days=7)
"""How long before its end a past question is forecast. The live rounds are weekly."""

_BOXED = re.compile(r"\\boxed\{([^{}]+)\}")
_HOW_MUCH = re.compile(r"\bhow (many|much|high|low|long|large)\b|多少", re.IGNORECASE)
_QUANTITY = re.compile(
    r"\b(what|predict)\b.{0,300}\b(price|value|number|rate|level|index|close|closing|open|opening|high|low|revenue|sales|total"
    r"|volume|amount|count|percent(age)?|share|yield|temperature|cap(italization)?|gross|score|points|average|change)\b",
    re.IGNORECASE | re.DOTALL,
)
_NAMES = re.compile(r"\b(who|which|names?|titles?|rank(s|ed|ing)?|top[- ]\w+|number[- ](one|1))\b", re.IGNORECASE)
_ONE_NUMBER = re.compile(r"[$€£¥]?([-+]?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?([eE][-+]?\d+)?) ?%?")
_NONE = re.compile(r"none of (the above|these|them|the options)\.?", re.IGNORECASE)
_OPTION = re.compile(r"\s*`?(\S)`?\.\s+(?:the outcome be\s+)?(.*)")


def read_case(row: Mapping[str, Any]) -> Case | Skipped:
    wording, options, is_lettered = read_prompt(row["prompt"])
    end, labels = day_if_midnight(row["end_time"]), list(options.values())
    fields = {
        "id": row["id"],
        "question": wording,
        "as_of": start_of(end) - LEAD_TIME if "ground_truth" in row else None,
        "closes": end,
        "source": f"level {row['level']}" if row.get("level") else None,
    }
    if not options:
        return _numeric(fields, row.get("ground_truth")) if _asks_for_number(wording) else "open-ended"
    exclusive = not is_lettered or is_exclusive(wording, labels)
    question = Question.parse(fields | {"outcomes": labels, "exclusive": exclusive})
    winners = _winners(row.get("ground_truth"), options)
    if winners is None:
        return Case(question)
    return Case(question, as_recorded({label: label in winners for label in labels}, known_from(end)))


def _asks_for_number(wording: str) -> bool:
    """By the wording alone, since this week's questions have no answer yet."""
    return bool(_HOW_MUCH.search(wording) or (_QUANTITY.search(wording) and not _NAMES.search(wording)))


def _numeric(fields: dict[str, Any], truth: Any) -> Case | Skipped:
    question = Question.parse(fields | {"kind": "numeric", "target_date": fields["closes"]})
    if is_blank(truth) or str(truth) == "[]":
        return Case(question)
    if not (value := _ONE_NUMBER.fullmatch(_BOXED.sub(r"\1", str(truth)).strip("[]'\" "))):
        return "open-ended"
    return Case(question, Resolution.of(question, value[1].replace(",", ""), known_from(fields["closes"])))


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
