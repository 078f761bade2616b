"""A web page as a document."""

import re
import warnings
from contextlib import suppress
from datetime import datetime
from typing import Any

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.question import Document
from delphic.domain.utc import end_of

_DATE_NAMES = re.compile(
    r"(article:|og:|og:article:)published_time|datepublished|(article[._]?)?pub(lish(ed)?|lication)?[-_]?(date|time|at)"
    r"|(dc|dcterms|sailthru)\.(date(\.issued)?|issued)|parsely-pub-date|citation_(publication_|online_)?date|date"
)


def read_html(html: str | bytes, url: str = "") -> Document:
    """The page's main text, title and declared publication date. The text is empty if the page has none."""
    # Importing trafilatura sets off this warning, about proxies that pages never go through.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    tree = trafilatura.load_html(html)
    if tree is None:
        return Document(url=url)
    # Extraction time grows with the square of the number of elements.
    if tree.xpath("count(//*)") > limits.MAX_HTML_ELEMENTS:
        raise InputError(f"the page has more than {limits.MAX_HTML_ELEMENTS:,} elements")
    published = _declared_date(tree)
    about = trafilatura.extract_metadata(tree, default_url=url or None, extensive=False)
    text = trafilatura.extract(tree, include_comments=False)
    return Document.parse({"title": about.title, "url": url or about.url, "text": text, "published": published})


def _declared_date(tree: Any) -> datetime | None:
    # trafilatura's own date drops the time zone and falls back to any date in the text, so a late page could pass
    # as an early one. For the same reason the latest of several declared dates wins.
    declared = [
        element.get("content") or element.get("datetime")
        for element in tree.iter("meta", "time")
        if any(_DATE_NAMES.fullmatch(element.get(name, "").lower()) for name in ("property", "name", "itemprop"))
    ]
    for script in tree.xpath("//script[@type='application/ld+json']/text()"):
        declared += re.findall(r'"datePublished"\s*:\s*"([^"]+)"', script)[:1]
    moments = []
    for text in declared or tree.xpath("//time[@pubdate]/@datetime | //article//time/@datetime")[:1]:
        with suppress(InputError):
            moments.append(end_of(text))
    return max(moments, default=None)
