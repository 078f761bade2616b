"""Small runs to report on, made through the real graphs with a scripted model."""

from contextlib import contextmanager

import pytest

from delphic import Arm, Settings, run_backtest
from tests.support.provider import Provider, Raw, usual_reply

MARKUP = '</script><img src=x onerror="document.title=1"><b id=planted>'
LATE_TEXT = "The final score is in."
BROKEN = "Will Broken United win?"
TEAMS = ["Ajax", "Benfica", "Celtic", "Dynamo", "Everton", "Fulham", "Genoa", "Hertha", "Inter", "Juventus"]


def question(number, text=None):
    team, day = TEAMS[number % 10], 1 + 7 * (number // 10 % 3) + number % 3
    evidence = [
        {"id": "d1", "title": f"{team} win again {MARKUP}", "text": f"{team} form\n\n{MARKUP}", "url": "javascript:1"},
        {"id": "d2", "title": "Injuries", "text": f"Two {team} players are out.", "url": "https://example.org/a"},
        {"id": "d3", "title": "Weather", "text": "Rain is expected."},
        {"id": "d4", "title": "Tickets", "text": "The ground is sold out."},
        {"id": "late", "title": "Report", "text": LATE_TEXT, "published": "2026-06-01"},
    ]
    return {
        "id": f"m{number}",
        "question": text or f"Will {team} win their football match number {number}?",
        "description": f"Rules {MARKUP}",
        "url": "javascript:2",
        "as_of": f"2026-03-{day:02}",
        "market": 0.4,
        "evidence": evidence,
        "outcome": number % 3 == 0,
        "resolved_on": f"2026-03-{day + 2:02}",
    }


def questions():
    listed = {"outcomes": ["constructor", "7", MARKUP], "outcome": "7", "market": {"7": 0.5}}
    return [
        *map(question, range(27)),
        question(27, f"=1+1 {MARKUP}"),
        question(28, "Who will win the cup?") | listed,
        question(29, BROKEN),
    ]


def script(seen):
    if seen.purpose == "forecast":
        if f"<question>\n{BROKEN}" in seen.prompt:
            return Raw(f"no JSON {MARKUP}")
        reply = usual_reply(seen)
        return reply | {"rationale": f"{reply['rationale']} {MARKUP}\n“Quoted” [{seen.documents[-1]}]"}
    return None


@contextmanager
def scripted(home):
    provider = Provider()
    provider.script = script
    with pytest.MonkeyPatch.context() as patch:
        for name in ("DELPHIC_DATABASE_URL", "DELPHIC_CHROMA_URL"):
            patch.delenv(name, raising=False)
        patch.setenv("DELPHIC_HOME", str(home))
        patch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        patch.setenv("OPENAI_API_KEY", "sk-report-test")
        yield provider
    provider.close()


def settings(preset="infodelphi", **changes):
    return Settings(preset=preset, model="openai:gpt-4o-mini", search="none", agents=2, **changes)


def backtest(rows, out, **arms):
    return run_backtest(rows, out, [Arm(name, one) for name, one in arms.items()])
