"""Numbers and names as a page shows them."""

from collections.abc import Sequence

FILTERS = ("fixed", "signed", "percent", "whole", "dollars", "counted", "worded")
_ABSENT = "–"


def fixed(value: float | None, digits: int = 4) -> str:
    return _ABSENT if value is None else f"{value:z.{digits}f}"


def signed(value: float) -> str:
    return f"{value:+.4f}".replace("-", "−")


def percent(value: float | None) -> str:
    return _ABSENT if value is None else f"{value:z.1%}".replace("-", "−")


def whole(value: int) -> str:
    return f"{value:,}"


def dollars(value: float | None) -> str:
    return "unknown" if value is None else f"${value:.4f}" if 0 < value < 1 else f"${value:,.2f}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def worded(name: str) -> str:
    """One of our own snake_case names."""
    return name.replace("_", " ").replace("/", " › ").capitalize()


def quoted(name: str) -> str:
    return f"“{name}”"


def listed(names: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(names[:-1]), names[-1])))
