"""Text without what only takes up room in a prompt: markup, contact details and cookie notices."""

import html
import re
from itertools import pairwise

_BLOCKS = "p|div|br|hr|li|ul|ol|tr|table|tbody|thead|h[1-6]|blockquote|section|article|figure|figcaption"
_INLINE = "a|b|i|u|em|strong|span|font|small|img|td|th|code|pre"
# Attributes must have values, so that "a<b and c>d" is left alone.
_TAG = re.compile(rf"""</?(?:({_BLOCKS})|({_INLINE}))(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>""", re.I)
_LINK = re.compile(r"""<a\s[^<>]{0,200}?href=["'](http[^"'<>]+)["'][^<>]*>([^<]*)</a>""", re.I)
_ENTITY = re.compile(r"&#?\w{2,8};")
_EMAIL_DOMAIN = re.compile(r"@(?<=\w@)[A-Za-z][\w-]{0,60}(?:\.[\w-]{1,60}){0,4}\.[A-Za-z]{2,12}\b")
_MAILBOX = re.compile(r"(?:(?:e-?mail|contact): ?|mailto:)?[\w.+-]+$", re.I)
# Each starts with a fixed character, which makes it many times quicker to look for.
_PHONES = (
    re.compile(r"\(\d{3}\) ?\d{3}[-–. ]\d{4}\b"),
    re.compile(r"1-8(?<!\w1-8)(?:00|33|44|55|66|77|88)-[\dA-Z][\dA-Z-]{5,10}[\dA-Z]\b"),
    re.compile(r":(?:(?<=\b(?i:tel|fax):)|(?<=\b(?i:phone):)|(?<=\b(?i:telephone):)) ?\+?[\d(][\d ()./-]{6,18}\d\b"),
)
# A notice speaks for the site or to the visitor. News about cookies does neither.
_COOKIE_NOTICE = re.compile(
    r"\b(?:we|this (?:web)?site|our (?:web)?site|our partners)\b[^.!?]{0,40}\b(?:uses?|stores?|sets?|places?)\b"
    r"[^.!?]{0,40}cookies|\b(?:these|essential|necessary|functional|performance|targeting) cookies"
    r"|\b(?:accept|reject|allow|manage|disable)(?: all)? cookies|cookies? (?:policy|settings|preferences|notice)"
    r"|\byour?\b[^.!?]{0,60}\b(?:use of cookies|cookies on your)",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+|(?=\[\.\.\.\]|## )")
_LONGEST_NOTICE = 400


def tidied(text: str, question: str) -> str:
    """What a question asks about is never taken for clutter."""
    text = without_markup(text)
    if "@" in text and "@" not in question:
        text = _without_emails(text)
    for phone in _PHONES:
        text = phone.sub("", text)
    if "ookie" in text and "cookie" not in question.casefold():
        text = _without_notices(text)
    return text


def without_markup(text: str, *, keep_links: bool = False) -> str:
    """A question's rules keep their links, which often name the source that settles it."""
    if "<" in text and _TAG.search(text):
        text = _LINK.sub(r"\2 (\1)", text) if keep_links else text
        text = _TAG.sub(lambda tag: "\n" if tag[1] else " " * (tag[2].lower() in ("td", "th")), text)
        text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _without_emails(text: str) -> str:
    kept, start = [], 0
    for domain in _EMAIL_DOMAIN.finditer(text):
        if mailbox := _MAILBOX.search(text, max(start, domain.start() - 80), domain.start()):
            kept.append(text[start : mailbox.start()])
            start = domain.end()
    return "".join([*kept, text[start:]])


def _without_notices(text: str) -> str:
    ends = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    sentences = (text[start:end] for start, end in pairwise(ends))
    return "".join(
        sentence
        for sentence in sentences
        if "ookie" not in sentence or len(sentence) > _LONGEST_NOTICE or not _COOKIE_NOTICE.search(sentence)
    )
