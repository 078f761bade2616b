"""How Delphic suits its work to a class of model. Nodes and prompts go by this, and never by a model's name."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    name: str
    """Also the folder of the templates that it has in place of the usual ones."""

    documents: int | None = None
    evidence_chars: int | None = None
    """The room for evidence, where the settings are left at their defaults."""
    rules_chars: int = 24_000
    most_gaps: int | None = None
    """How many gaps one consolidation reads."""
    needs_steering: bool = False
    """Whether reply schemas force what other models do when told: cite real ids, and back a pattern with events."""
    classifies: bool = True

    cold_weight: float = 1.0
    """The share of the usual trust that its panel starts with in the blend."""
    trusted: bool = True
    """If not, it keeps its cold weight until it has shown skill, and no trusted model reads what it learns."""
    note: str | None = None
    """Added to each of its forecasts."""


STANDARD = Profile("standard")
# It reads a few hundred tokens a second.
SMALL = Profile(
    "small",
    documents=6,
    evidence_chars=1800,
    rules_chars=600,
    most_gaps=24,
    needs_steering=True,
    classifies=False,
    cold_weight=0.03,
    trusted=False,
    note="This forecast comes from a small embedded model with no measured forecasting skill. For a stronger one, set "
    "OPENAI_API_KEY or GOOGLE_API_KEY, or pass --model anthropic:NAME, openrouter:NAME or ollama:NAME.",
)
SCRIPTED = Profile("scripted", trusted=False, note="This forecast comes from a scripted model, and means nothing.")
PROFILES = {profile.name: profile for profile in (STANDARD, SMALL, SCRIPTED)}


def caveats_among(notes: Iterable[str]) -> set[str]:
    """Those of some forecasts' notes that warn of their model."""
    return {profile.note for profile in PROFILES.values() if profile.note}.intersection(notes)


def profile_of(provider: str) -> Profile:
    return {"local": SMALL, "scripted": SCRIPTED}.get(provider, STANDARD)
