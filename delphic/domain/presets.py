"""Named variants: what each one changes in the default settings."""

from typing import Any

# The published methods have no numeric calibration, see no track record and always run every round.
_PUBLISHED: dict[str, Any] = {"memory": "none", "calibrate": False, "base_rate": False, "agreement": None}
_FIXED_EVIDENCE = _PUBLISHED | {"search": "none"}
_ALONE = {"agents": 1, "rounds": 1, "public_ratio": 1.0}
_SAME_EVIDENCE = _FIXED_EVIDENCE | {"public_ratio": 1.0, "pool": "mean"}
_BASE = _PUBLISHED | _ALONE | {"style": "factors"}
_FOCO = _BASE | {"memory": "foco", "learning": "full"}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "infodelphi": _FIXED_EVIDENCE,
    "foco": _FOCO,
    "foco-static": _FOCO | {"revisions": 1},
    "base": _BASE,
    "cot": _FIXED_EVIDENCE | _ALONE | {"style": "cot"},
    "superforecaster": _FIXED_EVIDENCE | _ALONE | {"style": "superforecaster"},
    "self-consistency": _SAME_EVIDENCE | {"agents": 6, "rounds": 1, "style": "cot"},
    "debate": _SAME_EVIDENCE,
    "moa": _SAME_EVIDENCE | {"rounds": 1, "pool": "model"},
    "reflexion": _BASE | {"memory": "reflexion"},
    "episodic": _BASE | {"memory": "episodic"},
    "mem0": _BASE | {"memory": "mem0"},
    "a-mem": _BASE | {"memory": "a-mem"},
    "graphiti": _BASE | {"memory": "graphiti"},
    "prior": {"agents": 0, "memory": "none", "search": "none"},
}
