"""The providers that Delphic knows by name, and the variables that give their keys and addresses."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class ProviderVariables:
    key_variables: tuple[str, ...] = ()
    address_variables: tuple[str, ...] = ()
    address: str | None = None
    """Where the client would not find the service by itself."""


SERVICES = {
    "openai": ProviderVariables(("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    "google": ProviderVariables(("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
    "anthropic": ProviderVariables(("ANTHROPIC_API_KEY",), ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL")),
    "openrouter": ProviderVariables(
        ("OPENROUTER_API_KEY",), ("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"), "https://openrouter.ai/api/v1"
    ),
    "ollama": ProviderVariables(("OLLAMA_API_KEY",), ("OLLAMA_HOST",)),
    "local": ProviderVariables(),
}
OTHER = ProviderVariables()


def first_set(variables: tuple[str, ...]) -> str | None:
    for name in variables:
        if value := os.environ.get(name, "").strip():
            return value
    return None
