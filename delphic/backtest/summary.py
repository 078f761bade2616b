"""A run's scores, from its ledger alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from statistics import fmean, stdev
from typing import Any

from delphic.backtest.comparison import diversity, paired
from delphic.backtest.folder import RunFolder
from delphic.backtest.rows import ScoredAttempt, base_rate_scores
from delphic.domain.forecast import total_usage
from delphic.domain.scoring import Scored, reliability, summarise
from delphic.domain.spaces.scale_scores import mean_scale_scores
from delphic.models.profiles import PROFILES

Json = dict[str, Any]

_SCORES = [name for name, value in summarise([]).items() if value is None]


def summary_of(folder: RunFolder, rows: Sequence[ScoredAttempt]) -> Json:
    plan, seeds = folder.plan, folder.seeds
    by_arm: dict[str, list[ScoredAttempt]] = {arm: [] for arm in seeds}
    by_arm |= _grouped(rows, lambda row: row.arm)
    base_rates = base_rate_scores(rows)
    # An arm without memory classifies nothing, so it borrows the subcategories of one that does.
    subcategories = {row.question.key: row.subcategory for row in reversed(rows) if row.subcategory}
    arms = {arm: _arm(folder, seeds[arm], some, base_rates, subcategories) for arm, some in by_arm.items()}
    return {
        "format": plan["format"],
        "versions": plan["versions"],
        "complete": len(rows) + sum(plan["unrecorded"].values()) >= plan["questions"] * len(plan["arms"]),
        "questions": plan["questions"],
        "periods": [start[:10] for start in plan["periods"]],
        "knowledge_cutoff": plan["knowledge_cutoff"],
        "arms": arms,
        "comparisons": paired(by_arm, {name for name, some in seeds.items() if some[0] in plan["unrecorded"]}),
        "spend": total_usage(folder.ledger.spend().values()),
        "skipped": plan["skipped"],
        "problems": plan["problems"],
        "notes": _notes(plan, arms, rows),
    }


def _arm(
    folder: RunFolder,
    seeds: list[str],
    rows: list[ScoredAttempt],
    base_rates: dict[str, Scored],
    subcategories: dict[str, str],
) -> Json:
    def scores(some: Sequence[ScoredAttempt]) -> Json:
        scored = [row for row in some if row.score]
        priced = [row for row in scored if row.market]
        return _mean(scored, lambda row: row.score) | {
            "numeric": _over_seeds(some, _numeric),
            "failed": sum(bool(row.error) for row in some),
            "market": _mean(priced, lambda row: row.market)
            | {"arm_brier": _mean(priced, lambda row: row.score)["brier"]},
            "base_rate": _mean(scored, lambda row: base_rates[row.key]),
        }

    def scores_by(name_of: Callable[[ScoredAttempt], str | None]) -> Json:
        return {name: scores(some) for name, some in _grouped(rows, name_of).items()}

    settings = folder.plan["fixed"]["arms"]
    revisions: list[Json] = []
    by_seed: list[Json] = []
    apart: dict[str, list[ScoredAttempt]] = defaultdict(list)
    for name in seeds:
        seed, periods = settings[name]["seed"], folder.ledger.notes("period", name)
        own = [row for row in rows if row.seed == seed]
        revisions += periods.values()
        by_seed.append(
            {"seed": seed, "name": name}
            | summarise([row.score for row in own if row.score])
            | {"numeric": _numeric(own)}
        )
        for name_of in _splits(folder, name, settings[name], periods):
            for group, some in _grouped(own, name_of).items():
                apart[group] += some
    learning = total_usage(revision["usage"] for revision in revisions)
    return (
        scores(rows)
        | {"forecasts": sum(not row.error for row in rows)}
        | dict(total_usage([learning, *(row.usage for row in rows if row.usage)]))
        | {
            "unrecorded": sum(folder.plan["unrecorded"].get(name, 0) for name in seeds),
            "seeds": by_seed,
            "spread": {name: _spread([one[name] for one in by_seed]) for name in _SCORES}
            | {"crps": _spread([one["numeric"]["crps"] for one in by_seed])},
            "learning": learning | {"failures": [one for revision in revisions for one in revision["failures"]]},
            "by_period": scores_by(lambda row: row.period),
            "by_subcategory": scores_by(lambda row: row.subcategory or subcategories.get(row.question.key)),
            "by_source": scores_by(lambda row: row.question.source),
            "apart": {group: scores(some) for group, some in apart.items()},
            "diversity": diversity(rows),
            "reliability": reliability([pair for row in rows if row.score for pair in row.score.pairs]),
            "rank_reliability": rank_reliability([row.scale_score.rank for row in rows if row.scale_score]),
            "settings": settings[seeds[0]],
        }
    )


def _grouped(
    rows: Sequence[ScoredAttempt], name_of: Callable[[ScoredAttempt], str | None]
) -> dict[str, list[ScoredAttempt]]:
    groups = defaultdict(list)
    for row in rows:
        if name := name_of(row):
            groups[name].append(row)
    return dict(sorted(groups.items()))


def _mean(rows: Sequence[ScoredAttempt], score_of: Callable[[ScoredAttempt], Scored | None]) -> Json:
    return _over_seeds(rows, lambda some: summarise(list(filter(None, map(score_of, some)))))


def _numeric(rows: Sequence[ScoredAttempt]) -> Json:
    return mean_scale_scores([row.scale_score for row in rows if row.scale_score])


def _over_seeds(rows: Sequence[ScoredAttempt], measure: Callable[[Sequence[ScoredAttempt]], Json]) -> Json:
    """Each seed is scored by itself, and the scores are averaged. Counts are those of the fullest seed."""
    seeds, empty = list(map(measure, _grouped(rows, lambda row: str(row.seed)).values())), measure([])
    known = {name: [one[name] for one in seeds if one[name] is not None] for name in empty if empty[name] is None}
    fullest = max(seeds, key=lambda one: one["n"], default=empty)
    return fullest | {name: fmean(values) for name, values in known.items() if values}


def rank_reliability(ranks: Sequence[float]) -> list[dict[str, float]]:
    """For each decile of the forecasts, the share of outcomes that fell below it."""
    levels = [tenths / 10 for tenths in range(1, 10)] if ranks else []
    return [{"predicted": one, "observed": fmean(rank < one for rank in ranks), "n": len(ranks)} for one in levels]


def _spread(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return stdev(known) if len(known) > 1 else None


def _splits(
    folder: RunFolder, arm: str, settings: Json, revisions: Json
) -> list[Callable[[ScoredAttempt], str | None]]:
    """Ways to set apart the questions on which a score may flatter, and those that test transfer."""
    plan = folder.plan

    def known_by(row: ScoredAttempt, moment: datetime) -> bool:
        return bool(row.resolution and row.resolution.known(moment))

    splits: list[Callable[[ScoredAttempt], str | None]] = [
        lambda row: "resolved_before_as_of" if known_by(row, row.as_of) else None
    ]
    if plan["knowledge_cutoff"]:
        cutoff = datetime.fromisoformat(plan["knowledge_cutoff"])
        splits.append(lambda row: "before_knowledge_cutoff" if known_by(row, cutoff) else "after_knowledge_cutoff")
    if not settings["learns"]:
        return splits

    met = folder.workspace(arm).subjects_met()
    splits.append(
        lambda row: "met_before" if row.question.subject in met and met[row.question.subject] <= row.as_of else "new"
    )
    changes = [plan["periods"][0], *(as_of for as_of, revision in revisions.items() if revision["changed"])]
    if settings["revisions"] is not None and len(changes) > settings["revisions"]:
        frozen = datetime.fromisoformat(changes[settings["revisions"]])
        splits.append(lambda row: "frozen_memory" if row.as_of >= frozen else "warm_up")
    return splits


def _notes(plan: Json, arms: Json, rows: Sequence[ScoredAttempt]) -> list[str]:
    def most(group: str) -> int:
        found = [arm["apart"][group] for arm in arms.values() if group in arm["apart"]]
        return max((int(one["n"] + one["numeric"]["n"]) for one in found), default=0)

    notes = list(plan["notes"])
    if any(arm["settings"]["agents"] for arm in arms.values()) and not plan["knowledge_cutoff"]:
        notes.append("The model may know outcomes from its training. Give --knowledge-cutoff to score those apart.")
    if count := most("before_knowledge_cutoff"):
        notes.append(f"{count} question(s) resolved before the model's knowledge cut-off, and are also scored apart.")
    if count := most("resolved_before_as_of"):
        notes.append(f"{count} question(s) had resolved by their own as_of, and are also scored apart.")
    notes += [
        f"{name} has no recorded forecast of {arm['unrecorded']:,} question(s). Compare it by paired differences."
        for name, arm in arms.items()
        if arm["unrecorded"]
    ]
    if any(row.searched for row in rows):
        notes.append("Evidence was searched for past dates, which is weaker proof than a frozen pool.")
    used = dict.fromkeys((row.arm, profile) for row in rows for profile in sorted(row.profiles))
    return notes + [f"{arm}: {note}" for arm, profile in used if (note := PROFILES[profile].note)]
