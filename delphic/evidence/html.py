"""A web page as a document."""

import re
import warnings
from datetime import datetime
from typing import Any

from delphic.domain import limits
from delphic.domain.document import Document
from delphic.domain.errors import InputError
from delphic.sources.dates import dates_in

_LINKED_DATE = r'"(?:date(?:Published|Modified|Created)|uploadDate)"\s*:\s*"([^"]+)"'
_TIMES = (
    "//time[@pubdate or ancestor::article or ancestor::main or contains(@class, 'updated') "
    "or contains(@class, 'modified') or contains(@class, 'published')]/@datetime"
)


def read_html(html: str | bytes, url: str = "") -> Document:
    """The page's main text, title and latest declared date. The text is empty if the page has none."""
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
    # trafilatura's own date drops the time zone, prefers the first publication and falls back to any date in the text,
    # so a late page could pass as an early one.
    declared = [
        {element.get(kind): element.get("content") or element.get("datetime")}
        for element in tree.xpath("//meta | //*[@itemprop]")
        for kind in ("property", "name", "itemprop", "http-equiv")
        if element.get(kind)
    ]
    for script in tree.xpath("//script[@type='application/ld+json']/text()"):
        declared += [{"date": text} for text in re.findall(_LINKED_DATE, script)]
    declared += [{"date": text} for text in tree.xpath(_TIMES)]
    dates = dates_in({"": declared})
    return max((one.moment for one in dates if one.moment and not one.looks_ahead), default=None)
