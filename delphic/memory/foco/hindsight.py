"""Finding one event's names, dates, figures or outcome in what should be a general lesson."""

import re
from collections import Counter
from collections.abc import Sequence

from delphic.domain.question import Question
from delphic.evidence.ranking import UNSPACED, tokens

_MONTHS = "January February March April May June July August September October November December"
_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in _MONTHS.split()) + "|Sept"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:(?:19|20)\d\d(?!\d)|\d{{1,2}}[/.]\d{{1,2}}[/.]\d\d|(?:{_MONTH})\.? {_DAY}|{_DAY} (?:of )?(?:{_MONTH}))\b"
)
_OUTCOME = re.compile(
    r"\b(?:resolved|settled|turned out) (?:to be |to |as |at )?\W?(?:yes|no|true|false)\b"
    r"|\b(?:answer|outcome|result) (?:was|is always) \W?(?:yes|no|true|false)\b(?! \w)"
    r"|\b(?:in this (?:case|event|question)|this time)\b[^.]*\b(?:won|lost|was|did|happened)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_][^\W_]+")
_ADDRESS = re.compile(r"[/@#_]|\w\.\w")
_SELDOM = 20
_FIGURE = re.compile(r"\d[\d,.]*\d")
_MID_SENTENCE_WORD = re.compile(rf"(?<=[\w,]) [(\"']?({_WORD.pattern})")
# Words that start a question or fill a headline, and so are capitalised without being names.
_ORDINARY = frozenset(
    """
    a about above according after against all an and another any are as at be before below between by can could day
    description did do does down during end first for from has have high higher how if in into is it its last least
    less low lower market more most new next no none not of on one or other out over price question than that the their
    there this to top under up was week what when where whether which who why will win winner with would year yes
    """.split()  # noqa: SIM905
)


class Hindsight:
    """What is particular to some questions. `prose` is any ordinary text about them, to tell words from names."""

    def __init__(self, questions: Sequence[Question], prose: str = "") -> None:
        asked = " ".join(" ".join([question.question, *question.outcomes]) for question in questions)
        rules = " ".join(question.description for question in questions)
        lower_case = _common_words(f"{asked} {rules} {prose}")
        self._capitalised = {word.casefold() for word in _WORD.findall(asked) if not word.islower()} - _ORDINARY
        self._names = self._capitalised - lower_case
        self._capitalised |= set(_proper_nouns(f"{rules}\n{prose}")) - lower_case - _ORDINARY
        self._unspaced = set(tokens(" ".join(UNSPACED.findall(asked))))
        self._figures = {figure.replace(",", "") for figure in _FIGURE.findall(asked) if _is_specific(figure)}

    def found_in(self, text: str) -> str | None:
        if date := _DATE.search(text):
            return f"the date {date[0]!r}"
        if outcome := _OUTCOME.search(text):
            return f"an outcome ({outcome[0]!r})"
        names = [word for word in _WORD.findall(text) if word.casefold() in self._names]
        names += [word for word in _proper_nouns(text) if word in self._capitalised]
        names += [pair for pair in tokens(" ".join(UNSPACED.findall(text))) if pair in self._unspaced]
        if names:
            return f"the name {names[0]!r}"
        figures = [figure for figure in _FIGURE.findall(text) if figure.replace(",", "") in self._figures]
        return f"the figure {figures[0]}" if figures else None


def _common_words(text: str) -> set[str]:
    """A name is also written in lower case, in an address or by a careless writer, but seldom."""
    text = " ".join(part for part in text.split() if not _ADDRESS.search(part))
    lower, proper = Counter(filter(str.islower, _WORD.findall(text))), Counter(_proper_nouns(text))
    return {word for word, count in lower.items() if count * _SELDOM >= proper[word]}


def _proper_nouns(text: str) -> list[str]:
    """Words that are capitalised although they start no sentence."""
    return [word.casefold() for word in _MID_SENTENCE_WORD.findall(text) if not word.islower()]


def _is_specific(figure: str) -> bool:
    """Small whole numbers and probabilities belong in principles."""
    return sum(map(str.isdigit, figure)) >= 3 and not figure.startswith("0.") and figure != "100"
