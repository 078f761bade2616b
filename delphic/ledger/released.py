"""Forecasts as Delphic's first release stored them, filled in to today's form as they are read."""

import re
from typing import Any

_AGENTS_CALL = re.compile(r"agent (\d+), round (\d+)")


def filled_in(forecast: dict[str, Any]) -> dict[str, Any]:
    """That release kept its models only in `setup`, and whose call a receipt was only in its `purpose`."""
    if "version" in forecast:
        return forecast
    for receipt in forecast["receipts"]:
        if seat := _AGENTS_CALL.fullmatch(receipt["purpose"]):
            receipt |= {"agent": int(seat[1]), "round": int(seat[2])}
    labels = forecast["setup"].rpartition(" #")[0].split(" + ")
    return {"models": [_model(label) for label in labels if label], "version": None} | forecast


def _model(label: str) -> dict[str, Any]:
    provider, _, name = label.partition(":")
    profile = "small" if provider == "local" else "standard"
    return {"provider": provider, "name": name, "address": None, "parameters": {}, "profile": profile}
