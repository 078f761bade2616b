"""Telling a report of what once happened from a rule. A paraphrase can hide every name, but not the past tense."""

import re
from itertools import pairwise


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Hardly ever participles, so they can only be a clause's verb.
_PLAINLY_PAST = _words(
    """was were did didn't wasn't weren't had went came fell rose drew took gave got ran grew broke became began saw
    chose withdrew overtook sank shrank swung threw flew spoke stole wrote blew drove froze undershot overshot won
    failed stayed remained arrived happened occurred rallied surged plunged tumbled crashed soared jumped climbed ticked
    slipped dipped peaked slumped resigned trailed ended finished prevailed"""
)
# Also participles, as in "polls held before a debate".
_IRREGULAR = _words(
    """lost held kept led left made met said sold bought struck swept slid stood sent paid told found brought
    caught fought spent"""
)
# The same in the present, as in "odds beat the table".
_TIMELESS = _words("beat hit cut upset")
_THAT_TIME = re.compile(r"\b(?:yesterday|(?:that|(?<!the )(?<!its )last) (?:\w*day|night|afternoon|week|month|year)\b)")
_SPANS = _words("hours days weeks months years")
_NOT_PAST = _words("need speed seed exceed succeed proceed indeed feed red bed shed hundred")
_PRESENT = _words(
    """is are has have do does can cannot may might must should will would tend tends isn't aren't don't doesn't matter
    matters mean means gives give needs need carries carry beats counts makes make deserves deserve wins loses decides
    sets predicts shows includes tells implies reflects drives explains determines governs applies lags adds
    raises lowers overstates understates works takes gets becomes says seems stays remains comes goes
    resolves settles depends helps"""
)
_HABITUAL = re.compile(
    r"\b(?:often|usually|typically|rarely|seldom|sometimes|generally|mostly|historically|tended|on average|so far"
    r"|more often|of the time|times in|in the past|record|forecasts|forecasters|questions|intervals)\b|\d of \d",
    re.IGNORECASE,
)
_DETERMINERS = _words("the a an this that these those its their his her all both every each any no")
_COUNTS = _words("two three four five six seven eight nine ten twice")
_POINTING = _words("the this that these those its their his her all both he she it they we last yesterday")
_BEFORE_A_PARTICIPLE = _DETERMINERS | _words(
    "be been being not as of for with without in on at to from by than over under more most less well already or"
)
_COMMANDS = _words(
    """add adjust allow anchor apply ask assume avoid back beware cap centre center check compare confirm convert count
    discount distrust do don't expect favour favor find follow give hold ignore keep lean look lower move never note
    prefer price put raise read reduce rely require scale search seek set shade shift shrink start stay take treat trust
    use verify watch weigh weight widen lowers raises moves pushes"""
)
# A condition or a description may be in any tense: "if the favourite lost its last match".
_SUBORDINATE = re.compile(
    r"\b(?:if|when|whenever|whether|unless|once|until|where|how|what|why|who|which|whose|after|before|since|because"
    r"|although|though|while|than|(?<=\w )that(?! (?:\w*day|night|afternoon|week|month|year)\b))\b(?:[^,]|,(?=\d))*",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?;:])\s+|\n|\s[-\u2013\u2014]\s")
_CLAUSE_END = re.compile(r",\s+(?:so|but|yet|and|then)\b|,\s+(?=the\b)|[()]")
_TOKEN = re.compile(r"[$€£]?[^\W_]+(?:['.,%°-][^\W_]+)*")


def narration_in(text: str) -> str | None:
    """The first clause that tells of one past event. What many forecasts showed is no such thing."""
    for sentence in _SENTENCE_END.split(text.replace("\u2019", "'")):
        if sentence.endswith("?"):
            continue
        for clause in _CLAUSE_END.split(sentence):
            if not _HABITUAL.search(clause) and _narrates(_TOKEN.findall(_SUBORDINATE.sub("", clause))):
                return clause.strip(" .,;:")
    return None


def _narrates(tokens: list[str]) -> bool:
    words = [token.casefold() for token in tokens]
    # Matched with their capitals, since May is a month.
    if len(words) < 2 or _PRESENT.intersection([words[0], *tokens]) or words[0] in _PLAINLY_PAST:
        return False
    if (words[0] in _COMMANDS or words[0].endswith("ing")) and (tokens[1][0].isupper() or not _is_past(words[1])):
        return False
    for at, word in enumerate(words[1:], 1):
        before, after = words[at - 1], words[at + 1 :]
        if not _is_past(word) or tokens[at][0].isupper() or before in _BEFORE_A_PARTICIPLE:
            continue
        if (word in _PLAINLY_PAST and after) or _THAT_TIME.search(" ".join(words)):
            return True
        if word in _TIMELESS and not any(one[0].isdigit() for one in after):
            continue
        takes_object = after and (after[0] in _DETERMINERS | _COUNTS or after[0].lstrip("$€£")[0].isdigit())
        if takes_object and not _SPANS.intersection(after[:2]):
            return True
        # Only a particular subject, or a particular name or figure, makes an ambiguous form a report.
        is_particular = any(token[0].isupper() or not token[0].isalpha() for token in tokens[at + 1 :])
        points = words[0] in _POINTING and bool(after or words[0] != "the")
        if points and not _has_verb(after[2:]) and (is_particular or after[:1] != ["by"]):
            return True
        if is_particular and after[0] in ("in", "on", "above", "below", "under", "at", "to") and len(after) <= 4:
            return True
    return False


def _is_past(word: str) -> bool:
    regular = word.endswith("ed") and "-" not in word and word not in _NOT_PAST
    return regular or word in _PLAINLY_PAST or word in _IRREGULAR | _TIMELESS


def _has_verb(words: list[str]) -> bool:
    """A present verb with its object, as in "the price quoted on the day includes a margin"."""
    return any(
        word.endswith("s") and not word.endswith(("ss", "'s")) and word not in ("as", "its", "his", "this")
        for word, following in pairwise(words)
        if following in _DETERMINERS or following in ("more", "less", "little", "most")
    )
