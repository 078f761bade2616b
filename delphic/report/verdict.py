"""What a backtest's data does and does not show, in plain sentences."""

from dataclasses import dataclass, field
from typing import Any

from delphic.backtest.results import SCORE_NAMES
from delphic.report.spelling import counted, fixed, listed, percent, quoted

Json = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    """`gaps` are the other arms' paired differences from the `leader`, nearest first."""

    headline: str
    findings: list[str]
    caveats: list[str]
    leader: str | None = None
    gaps: list[Json] = field(default_factory=list)


def measured(scores: Json, score: str) -> Json:
    """From an arm's scores or a group's: on how many questions it has this one, and its mean."""
    kind = scores["numeric"] if score == "crps" else scores
    return {"n": kind["n"], "loss": kind[score]}


def verdict_of(summary: Json, score: str = "brier") -> Verdict:
    arms = {name: arm | measured(arm, score) for name, arm in summary["arms"].items()}
    comparisons = [one for one in summary["comparisons"] if one["score"] == score]
    beside = _cover if score == "crps" else _baselines
    scored = [name for name, arm in arms.items() if arm["n"]]
    caveats = _caveats(summary)
    if not scored:
        failed = any(arm["failed"] for arm in arms.values()) and not any(arm["forecasts"] for arm in arms.values())
        if failed:
            return Verdict("Every forecast failed.", ["There is nothing to score. The causes are below."], caveats)
        return Verdict("Nothing is scored yet.", ["No question has both a forecast and an outcome."], caveats)
    if not comparisons:
        name, arm = scored[0], arms[scored[0]]
        if len(arms) > 1:
            findings = ["No question was scored in every arm. Each score below stands on its own questions."]
            return Verdict("The arms cannot be compared.", findings, caveats)
        caveats.insert(0, "With one arm there is no paired interval, so these gaps may be chance.")
        headline = (
            f"{quoted(name)} scored a {SCORE_NAMES[score]} of {fixed(arm['loss'])} on {counted(arm['n'], 'question')}."
        )
        return Verdict(headline, [beside(name, arm)], caveats, name)

    # Each arm's own mean may rest on other questions, so only the paired differences can rank them.
    paired = [name for name in arms if _gaps(comparisons, name)]
    leader = max(paired, key=lambda name: min(gap["difference"] for gap in _gaps(comparisons, name)))
    gaps = _gaps(comparisons, leader)
    headline, findings = _compared(quoted(leader), gaps)
    if len(gaps) > 1:
        caveats.insert(0, "The leader was picked after scoring, and the intervals are not widened for that.")
    return Verdict(headline, [*findings, beside(leader, arms[leader])], caveats, leader, gaps)


def _gaps(comparisons: list[Json], leader: str) -> list[Json]:
    def negated(value: float | None) -> float | None:
        return None if value is None else -value

    gaps = [one for one in comparisons if one["against"] == leader] + [
        one
        | {"arm": one["against"], "against": leader, "difference": -one["difference"]}
        | {"low": negated(one["high"]), "high": negated(one["low"])}
        for one in comparisons
        if one["arm"] == leader
    ]
    return sorted(gaps, key=lambda gap: gap["difference"])


def _compared(leader: str, gaps: list[Json]) -> tuple[str, list[str]]:
    common = f"the {counted(gaps[0]['n'], 'question')} that every arm answered"
    if len({gap["n"] for gap in gaps}) > 1:
        common = "the rows that each pair of arms answered"
    if all(gap["low"] is None for gap in gaps):
        return "Too little data to rank the arms.", [f"No interval can be drawn from {common}."]
    beaten = [quoted(gap["arm"]) for gap in gaps if (gap["low"] or 0) > 0]
    close = [quoted(gap["arm"]) for gap in gaps if (gap["low"] or 0) <= 0]
    findings = []
    if beaten:
        findings.append(
            f"On {common}, {leader} beat {listed(beaten, 'and')}: the 95% interval of the gap excludes zero."
        )
    if close:
        findings.append(
            f"{'The data does' if beaten else f'On {common}, the data does'} not show that {leader} is better than "
            f"{listed(close, 'or')}, nor that they are equal: the 95% interval of the gap includes zero."
        )
    if not close:
        return f"{leader} scored best.", findings
    if beaten:
        return f"{leader} leads, but is not clearly ahead of every arm.", findings
    return "No arm is clearly best." if gaps[0]["difference"] else "The best arms are tied.", findings


def _baselines(name: str, arm: Json) -> str:
    sentence = f"Always answering with the base rate scores {fixed(arm['base_rate']['brier'])}, "
    sentence += f"against {fixed(arm['brier'])} for {quoted(name)}."
    if (market := arm["market"])["n"]:
        sentence += f" On the {counted(market['n'], 'question')} with a price, the market scores "
        sentence += f"{fixed(market['brier'])} against {fixed(market['arm_brier'])}."
    return sentence


def _cover(name: str, arm: Json) -> str:
    return f"The 80% intervals of {quoted(name)} held {percent(arm['numeric']['cover_80'])} of the outcomes."


def _caveats(summary: Json) -> list[str]:
    caveats = [] if summary["complete"] else ["The run stopped early. Run the same command again to finish it."]
    if failed := sum(arm["failed"] for arm in summary["arms"].values()):
        caveats.append(f"{counted(failed, 'forecast')} failed. A failure gets no score and is in no mean.")
    if any(len(arm["seeds"]) > 1 for arm in summary["arms"].values()):
        caveats.append("Scores are means over seeds, and calls are totals. Memory is shown for an arm's first seed.")
    return [*caveats, *summary["notes"]]
