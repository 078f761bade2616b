"""Errors meant for users, split by who must act."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DelphicError(Exception):
    """Work failed. The message is complete without a traceback."""

    exit_status = 1


class InputError(DelphicError, ValueError):
    """The caller must change a question, file or setting."""

    exit_status = 2


class ModelError(DelphicError):
    """One model call gave no usable reply."""


class ForecastError(DelphicError):
    """A question got no forecast."""


class ServiceError(DelphicError):
    """A search provider, market or download failed."""


class HaltError(DelphicError):
    """Every further question would fail the same way, so a batch stops."""


class AccessError(HaltError):
    """A model cannot be used at all: a refused key, an empty quota or an unknown name."""


class NoSuchModelError(AccessError):
    """A model is retired or misnamed. A panel that has a majority without it goes on."""


class BudgetError(HaltError):
    """The next call could pass the budget."""


class StorageError(HaltError):
    """The ledger or the memory cannot be read or written."""


def describe_invalid(error: "ValidationError") -> str:
    """Pydantic's report as one line."""
    problems = []
    for problem in error.errors(include_url=False)[:3]:
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("value_error", "missing", "extra_forbidden"):
            message += f" (got {repr(problem['input'])[:60]})"
        field = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)


def describe_failure(error: Exception) -> str:
    """Our own errors are complete as they stand. Any other needs its type."""
    return str(error) if isinstance(error, DelphicError) else f"{type(error).__name__}: {error}"


def suggestion(name: str, known: list[str]) -> str:
    """The end of a message about an unknown name."""
    from difflib import get_close_matches

    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
