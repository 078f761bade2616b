"""Language models, and the one layer through which they are called."""

from delphic.models.profiles import PROFILES, Profile
from delphic.models.specs import ModelSpec

__all__ = ["PROFILES", "ModelSpec", "Profile"]
