"""Finding one event's names, dates, figures or story in what should be a general lesson."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from delphic.domain.question import Question
from delphic.evidence.ranking import UNSPACED, tokens
from delphic.memory.foco.narration import narration_in

_MONTHS = "January February March April May June July August September October November December"
_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in _MONTHS.split()) + "|Sept"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![\d$.,])\b(?:(?!2000)(?:19|20)\d\d(?!\d)|\d{{1,2}}[/.]\d{{1,2}}[/.]\d\d|(?:{_MONTH})\.? {_DAY}"
    rf"|{_DAY} (?:of )?(?:{_MONTH}))\b"
)
_CALENDAR = re.compile(rf"{_MONTH}|\w+day", re.IGNORECASE)
_OUTCOME = re.compile(
    r"\b(?:it|market|question|event|one) (?:resolved|settled|turned out) (?:to be |to |as |at )?\W?(?:yes|no)\b"
    r"|\b(?:answer|outcome|result) (?:was|is always) \W?(?:yes|no|true|false)\b(?! \w)"
    r"|\b(?:in this (?:case|event|question)|this time|last time)\b[^.]*\b(?:won|lost|was|did|happened)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_][^\W_]+")
_ADDRESS = re.compile(r"[/@#_]|\w\.\w")
_FIGURE = re.compile(r"([$€£]?)(\d(?:[\d,.]*\d)?)([kK]\b)?")
_COUNT = re.compile(r"\b(\d+) (?:out )?of (?:the )?(?:last |latest )?(\d+)\b(?!%|\.\d)")
_MID_SENTENCE_WORD = re.compile(rf"(?<=[\w,]) [(\"']?({_WORD.pattern})")
_CAPITALS = r"[^\W\d_a-z][\w.&-]*"
_NAME = re.compile(rf"(?<![\w°-]){_CAPITALS}(?: {_CAPITALS})*")
_OPENING = re.compile(r"^(?:Will|Does|Did|Is|Who|What|Which|How)\b")
# "the Democratic primary" and "the 2026 World Cup" are where a question is set, not whom it is about.
_SETTING = re.compile(r"\b(?:the|an?|\w+['\u2019]s|\d{4}(?:\W\d\d)?) $", re.IGNORECASE)
_BEFORE_A_CONTENDER = re.compile(r"\b(?:beat|defeat|vs?\.?|against)(?: the)? $")
_AFTER_A_CONTENDER = re.compile(r" (?:win|beat|defeat|vs?|advance|qualify)\b")
# Rules mostly name sources, which belong to the field, but may also say where the event is.
_VENUE = re.compile(rf"\b(?:is|held|played|staged|takes? place) (?:in|at) ({_CAPITALS}(?: {_CAPITALS})*)")
# Words that start a question or fill a headline, and so are capitalised without being names.
_ORDINARY = frozenset(
    """
    a about above according after against all an and another any are as at be before below between by can could day
    description did do does down during end first for from has have high higher how if in into is it its last least
    less low lower market more most new next no none not of on one or other out over price question than that the their
    there this to top under up was week what when where whether which who why will win winner with would year yes
    """.split()  # noqa: SIM905
)
_SELDOM = 20
# A name belongs to the field, and not to an event, once this many events and this share of them have it.
_EVENTS_OF_A_FIELD, _SHARE_OF_A_FIELD = 3, 0.1


class Hindsight:
    """What is particular to some questions.

    `evidence` has a text for each, which only ever clears a word: so the screen does not tighten as it grows.
    `counts` are the "3 of 8" that a lesson may quote.
    """

    def __init__(
        self, questions: Sequence[Question], evidence: Iterable[str] = (), counts: Iterable[tuple[int, int]] = ()
    ) -> None:
        asked = " ".join(" ".join([question.question, *question.outcomes]) for question in questions)
        lower, proper = Counter[str](), Counter[str]()
        mentions = Counter[str]()
        for text in f"{asked} {' '.join(question.description for question in questions)}", *evidence:
            # A name is also written in lower case in an address.
            text = " ".join(part for part in text.split() if not _ADDRESS.search(part))
            words = _WORD.findall(text)
            lower.update(filter(str.islower, words))
            proper.update(_proper_nouns(text))
            mentions.update(set(words))
        names = {word for word in _names_of_events(questions, mentions) if lower[word.lower()] <= proper[word.lower()]}
        # A name that is also a word, such as "Racing", shows only by its capital.
        self._names = {word for word in names if lower[word.lower()] * _SELDOM < max(proper[word.lower()], 1)}
        self._names |= {word.lower() for word in self._names}
        self._capitalised = names
        self._unspaced = set(tokens(" ".join(UNSPACED.findall(asked))))
        self._figures = set(_specific_figures(asked).values())
        self._counts = set(counts)

    def found_in(self, text: str) -> str | None:
        if date := _DATE.search(text):
            return f"the date {date[0]!r}"
        if outcome := _OUTCOME.search(text):
            return f"an outcome ({outcome[0]!r})"
        names = [word for word in _WORD.findall(text) if word in self._names]
        names += [one for one in _MID_SENTENCE_WORD.findall(_without_headings(text)) if one in self._capitalised]
        names += [pair for pair in tokens(" ".join(UNSPACED.findall(text))) if pair in self._unspaced]
        if names:
            return f"the name {names[0]!r}"
        for spelled, figure in _specific_figures(text).items():
            if figure in self._figures:
                return f"the figure {spelled}"
        if story := narration_in(text):
            return f"one event's story ({story[:80]!r})"
        for count in _COUNT.finditer(text):
            if int(count[2]) > 5 and (int(count[1]), int(count[2])) not in self._counts and int(count[2]) != 10:
                return f"a count that is not in the record ({count[0]!r})"
        return None


def counts_in(text: str) -> set[tuple[int, int]]:
    return {(int(part), int(whole)) for part, whole in _COUNT.findall(text)}


def _names_of_events(questions: Sequence[Question], mentions: Counter[str]) -> set[str]:
    """Whom and where the questions are about, unless that recurs through the field."""
    subjects: dict[str, set[str]] = defaultdict(set)
    contenders = set()
    for question in questions:
        for word, contends in _parties(question):
            subjects[word].add(question.subject)
            if contends:
                contenders.add(word)
    enough = max(_EVENTS_OF_A_FIELD, _SHARE_OF_A_FIELD * len(questions))
    return {
        word
        for word, asked in subjects.items()
        if word in contenders or not (len(asked) >= enough or _is_term(word, mentions))
    }


def _is_term(word: str, mentions: Counter[str]) -> bool:
    """A short form, such as CPI or Fed, that other events' evidence also uses."""
    return (word.isupper() or len(word) <= 3) and mentions[word] > _EVENTS_OF_A_FIELD


def _parties(question: Question) -> Iterator[tuple[str, bool]]:
    """Each word of a name, and whether the name is a contender's."""
    venues = (name for name in _VENUE.findall(question.description[:1000]) if not name.isupper())
    for text in question.question[:1000].partition("\n")[0], *question.outcomes, *venues:
        text = _OPENING.sub(lambda opening: opening[0].lower(), text)
        for name in _NAME.finditer(text):
            before = text[max(name.start() - 20, 0) : name.start()]
            contends = bool(_BEFORE_A_CONTENDER.search(before) or _AFTER_A_CONTENDER.match(text, name.end()))
            if (contends and not before.endswith(" a ")) or not _SETTING.search(before):
                for word in _WORD.findall(name[0]):
                    if word.casefold() not in _ORDINARY and not _CALENDAR.fullmatch(word):
                        yield word, contends


def _proper_nouns(text: str) -> list[str]:
    """Words that are capitalised although they start no sentence."""
    return [word.casefold() for word in _MID_SENTENCE_WORD.findall(text) if not word.islower()]


def _without_headings(text: str) -> str:
    """A line in title case says nothing by its capitals."""
    return "\n".join(
        line for line in text.splitlines() if any(len(word) > 3 and word.islower() for word in line.split())
    )


def _specific_figures(text: str) -> dict[str, float]:
    """Round numbers and probabilities belong in principles, but not a price or a reading to three digits."""
    found = {}
    for match in _FIGURE.finditer(text):
        currency, digits, thousands = match[1], match[2].replace(",", ""), match[3]
        if digits.count(".") <= 1 and (value := float(digits) * (1000 if thousands else 1)) > 1:
            significant = len(digits.replace(".", "").strip("0"))
            if significant >= 3 or (value >= 1000 and significant >= 2) or (currency and value > 100):
                found[match[0]] = value
    return found
