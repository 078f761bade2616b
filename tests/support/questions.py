"""Invented questions for tests."""

import json
import random
from datetime import date, timedelta

CLUBS = ["Arden", "Brill", "Corby", "Dunmore", "Elgin", "Frome", "Goole", "Hythe", "Ilkley", "Jarrow", "Kendal"]
LEAF = "sports/match_winner"


def documents(count, about="ferry"):
    return [{"id": f"doc{n}", "text": f"{f'{about} ' * (count - n)}fact-{n:02}-end"} for n in range(count)]


def ferry(**changes):
    return {"id": "ferry", "question": "Will the ferry sail?", "evidence": documents(12)} | changes


def match(number, day=None, **changes):
    """A football match, forecast on day `day` of 2026 and resolved the day after."""
    as_of = date(2026, 1, 1) + timedelta(days=number if day is None else day)
    host, guest = random.Random(number).sample(CLUBS, 2)
    return {
        "id": f"m{number}",
        "question": f"Will {host} FC win their match against {guest} FC on {as_of + timedelta(days=1)}?",
        "as_of": str(as_of),
        "evidence": [{"id": f"d{n}", "text": f"Report {n} on match {number}: {host} are fit."} for n in range(4)],
        "outcome": random.Random(-number - 1).random() < 0.4,
        "resolved_on": str(as_of + timedelta(days=1)),
    } | changes


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


START = date(2025, 6, 1)
LEVELS = [[str(START + timedelta(days=day)), 50 + day % 7] for day in range(260)]


def level(number, **changes):
    asked = match(number)
    return {
        "id": f"level{number}",
        "question": f"What will the level of lake {number} be?",
        "kind": "numeric",
        "range": {"min": 0, "max": 100},
        "history": LEVELS,
        "outcome": 50,
        "target_date": asked["resolved_on"],
        **{name: asked[name] for name in ("as_of", "resolved_on", "evidence")},
    } | changes
