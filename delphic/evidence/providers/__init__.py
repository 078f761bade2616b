"""Search providers, each behind the one blocking `Search` call."""

import os
from functools import partial

from delphic.domain.errors import InputError, suggestion
from delphic.domain.fingerprint import fingerprint
from delphic.evidence.providers import apis
from delphic.evidence.providers.duckduckgo import duckduckgo
from delphic.evidence.providers.hits import Provider, Search
from delphic.evidence.providers.retriever import from_retriever
from delphic.system.http import address_of, secret

__all__ = ["PROVIDERS", "SEARCH_VARIABLES", "Search", "from_retriever", "open_search"]

# In the order in which "auto" prefers them.
_CONFIGURED = {
    "tavily": ("TAVILY_API_KEY", apis.tavily),
    "serper": ("SERPER_API_KEY", apis.serper),
    "brave": ("BRAVE_SEARCH_API_KEY", apis.brave),
    "searxng": ("SEARXNG_URL", apis.searxng),
    "asknews": ("ASKNEWS_API_KEY", apis.asknews),
}
PROVIDERS = (*_CONFIGURED, "duckduckgo")
SEARCH_VARIABLES = {name: variable for name, (variable, _) in _CONFIGURED.items()}


def open_search(name: str) -> Search:
    """A provider by name. "auto" is the first whose key or address is in the environment, else DuckDuckGo."""
    if name == "auto":
        ready = (name for name, variable in SEARCH_VARIABLES.items() if os.environ.get(variable, "").strip())
        name = next(ready, "duckduckgo")
    if name == "duckduckgo":
        return Provider(name, fingerprint(name, address_of(name)), duckduckgo)
    if name not in _CONFIGURED:
        raise InputError(f"{name[:60]!r} is not a search provider. {suggestion(name, ['auto', *PROVIDERS])}")
    variable, find = _CONFIGURED[name]
    setting = secret(variable, f"search={name}")
    if variable.endswith("_URL") and not setting.startswith(("http://", "https://")):
        raise InputError(f"{variable} must start with http:// or https://.")
    address = address_of(name, setting if variable.endswith("_URL") else "")
    return Provider(name, fingerprint(name, address), partial(find, setting))
