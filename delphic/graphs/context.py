"""Which settings a node runs on."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.runtime import get_runtime
from typing_extensions import TypedDict

from delphic.domain.settings import Settings

_NAMES = frozenset(Settings.model_fields)
_DATA = (str, int, float, list, tuple, type(None))


def latest(_: Any, new: Any) -> Any:
    """A reducer for a key that parallel nodes may all write."""
    return new


class SettingsState(TypedDict, total=False):
    """LangGraph keeps no context in a checkpoint, so a run carries the settings that were chosen for it."""

    settings: Annotated[dict[str, Any], latest]


def chosen_settings(state: Mapping[str, Any], config: RunnableConfig) -> dict[str, Any]:
    """The run's own, under those in `configurable`, under those in the context."""
    configured = config.get("configurable", {})
    token = var_child_runnable_config.set(config)  # LangGraph does this for a node, but not for a branch.
    runtime = get_runtime()  # There is none while the state is being edited.
    var_child_runnable_config.reset(token)
    return {**state.get("settings", {}), **_named_in(configured), **_in_context(runtime and runtime.context)}


def settings_of(chosen: Mapping[str, Any]) -> Settings:
    try:
        return _parsed(*((name, tuple(value) if isinstance(value, list) else value) for name, value in chosen.items()))
    except TypeError:  # No setting is unhashable, and `Settings` can say which one this is.
        return Settings(**chosen)


@lru_cache(maxsize=256)
def _parsed(*chosen: tuple[str, Any]) -> Settings:
    return Settings(**dict(chosen))


def _in_context(context: Any) -> dict[str, Any]:
    """A parent graph's context is its own, but may hold a `Settings`, or some settings by name."""
    if type(context) is Settings:
        return context.given()
    if isinstance(context, Settings):  # A subclass may have fields and defaults of its own.
        return _named_in(context.model_dump(mode="json"))
    if context is None:
        return {}
    if not isinstance(context, Mapping):
        names = getattr(context, "__dict__", None) or getattr(context, "__slots__", None) or _NAMES
        context = {name: getattr(context, name) for name in names if hasattr(context, name)}
    whole = next((value for value in context.values() if isinstance(value, Settings)), None)
    return _in_context(whole) if whole else _named_in(context)


def _named_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """A live object, such as a parent's own `model`, is no setting whatever its name."""
    return {name: values[name] for name in _NAMES.intersection(values) if isinstance(values[name], _DATA)}
