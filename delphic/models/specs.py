"""Model names. Nothing here loads a model."""

import os
import re

from delphic.domain.errors import InputError

EMBEDDED = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
KEY_VARIABLES = {"openai": ("OPENAI_API_KEY",), "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
_HOSTED_DEFAULTS = {"openai": "openai:gpt-5.4-mini", "google": "google:gemini-3.5-flash-lite"}

SMALL_MODEL_NOTE = (
    "This forecast comes from a small embedded model with no measured forecasting skill. For a stronger one, set "
    "OPENAI_API_KEY or GOOGLE_API_KEY, or point OPENAI_BASE_URL at your own server and pass --model openai:NAME."
)


def api_key(provider: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES[provider])), None)


def default_spec() -> str:
    return next((spec for provider, spec in _HOSTED_DEFAULTS.items() if api_key(provider)), EMBEDDED)


def is_embedded(spec: str) -> bool:
    return spec.startswith("local:")


def check_spec(spec: str) -> tuple[str, str]:
    """The provider and the model's name, if it could be called."""
    provider, _, name = spec.partition(":")
    if provider not in (*KEY_VARIABLES, "local") or not name:
        raise InputError(f"{spec!r} is not a model. Write openai:NAME, google:NAME or local:REPO_OR_FOLDER.")
    own_server = provider == "openai" and os.environ.get("OPENAI_BASE_URL")
    if provider != "local" and not own_server and not api_key(provider):
        raise InputError(f"{spec} needs a key. Set {KEY_VARIABLES[provider][0]}.")
    if provider != "local" and not re.fullmatch(r"[!-~]*", api_key(provider) or ""):
        raise InputError(f"{KEY_VARIABLES[provider][0]} holds a space or a character outside ASCII. Copy it again.")
    return provider, name
