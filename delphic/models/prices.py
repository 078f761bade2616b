"""What a model costs on the server where it runs."""

import ipaddress
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

# Below every provider's long-context tier, and large enough to read a rate without rounding.
_SAMPLE_TOKENS = 100_000
# Their weights are not published, so any other server that offers them passes the call on, and the bill back.
_CLOSED = re.compile(r"gpt-(?!oss)\d|o\d(-|$)|chatgpt|claude|gemini|grok")
_LOCAL_NAME = re.compile(r"[^.]+|.+\.(local|localhost|internal|lan|home\.arpa)")


@dataclass(frozen=True)
class Price:
    """USD a million tokens. Input that is read from a cache, or written to one, may have its own rate."""

    input: float
    output: float
    cached: float | None = None
    caching: float | None = None

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output)

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6

    def of_usage(self, usage: Mapping[str, Any]) -> float:
        cost, details = self.of(usage["input_tokens"], usage["output_tokens"]), usage.get("input_token_details") or {}
        for kind, rate in ("cache_read", self.cached), ("cache_creation", self.caching):
            if rate is not None:
                cost += min(details.get(kind) or 0, usage["input_tokens"]) * (rate - self.input) / 1e6
        return cost


FREE = Price(0, 0)


def cost_of(message: "AIMessage", price: Price | None) -> float | None:
    """What the server says that it charged, else what the tokens cost."""
    facts = message.response_metadata
    for report in facts.get("token_usage"), facts:
        if isinstance(report, dict) and (cost := _amount(report.get("cost"))) is not None:
            # With the caller's own key, OpenRouter reports its fee and the provider's charge apart.
            upstream = report.get("is_byok") and (report.get("cost_details") or {}).get("upstream_inference_cost")
            return cost + (_amount(upstream) or 0)
    if price and message.usage_metadata:
        return price.of_usage(message.usage_metadata)
    return 0.0 if price and price.is_free else None


def is_own_server(provider: str, name: str, address: str | None) -> bool:
    """Whether the model runs on the user's own machine or network."""
    if provider == "ollama":
        return "ollama.com" not in (address or "") and not name.endswith(("-cloud", ":cloud"))
    return provider == "openai" and _is_local(address) and not _CLOSED.match(name.rpartition("/")[2])


@lru_cache(maxsize=256)
def listed_price(provider: str, name: str, address: str | None) -> Price | None:
    """The first look-up of a hosted model reads the price table, and blocks."""
    if is_own_server(provider, name, address):
        return FREE
    if address and (price := _listed(name, provider_api_url=address)):
        return price
    if not (address and provider == "openai") and (price := _listed(name, provider_id=provider)):
        return price
    bare = name.rpartition("/")[2]
    return _listed(bare) if provider == "chat" or _CLOSED.match(bare) else None


def _listed(name: str, **server: Any) -> Price | None:
    from genai_prices import Usage, calc_price

    def rate(*kinds: str) -> float:
        tokens: dict[str, Any] = {f"{kind}_tokens": _SAMPLE_TOKENS for kind in kinds}
        return float(calc_price(Usage(**tokens), name, **server).total_price * 10**6 / _SAMPLE_TOKENS)

    try:
        return Price(rate("input"), rate("output"), rate("input", "cache_read"), rate("input", "cache_write"))
    except LookupError:
        return None


def _is_local(address: str | None) -> bool:
    host = urlsplit(address or "").hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return bool(_LOCAL_NAME.fullmatch(host))


def _amount(reported: Any) -> float | None:
    amount = reported.get("total_cost") if isinstance(reported, dict) else reported
    return float(amount) if isinstance(amount, int | float) and 0 <= amount < math.inf else None
