"""Calls and cost, before any are made."""

from collections import defaultdict
from statistics import fmean

from delphic.backtest.arms import Arm
from delphic.backtest.plan import Plan
from delphic.domain.forecast import Usage, total_usage
from delphic.runtime.parts import evidence_limit
from delphic.runtime.searching import research_calls, searches

_CHARS_A_TOKEN, _INSTRUCTION_TOKENS, _REPLY_TOKENS = 4, 600, 400


def estimate(plan: Plan) -> dict[str, Usage]:
    """For each arm with all its seeds, as if every round ran, no call were shared and none were tried twice."""
    seeds = defaultdict(list)
    for arm in plan.arms:
        seeds[arm.seed_of or arm.name].append(_estimate(plan, arm))
    return {name: total_usage(usages) for name, usages in seeds.items()}


def _estimate(plan: Plan, arm: Arm) -> Usage:
    settings, questions = arm.settings, [case.question for case in plan.cases]
    if not settings.agents or arm.replays:
        return Usage(calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0)
    limit = evidence_limit(settings, arm.parts)
    supplied = list(map(plan.spool.chars, questions))
    searched = [searches(settings, arm.parts, has_evidence=bool(chars)) for chars in supplied]
    evidence = fmean(
        limit.chars if is_searched else min(chars, limit.chars)
        for chars, is_searched in zip(supplied, searched, strict=True)
    )
    brief = _INSTRUCTION_TOKENS + fmean(len(one.question) + len(one.description) for one in questions) / _CHARS_A_TOKEN
    seen = settings.public_ratio + (1 - settings.public_ratio) / settings.agents

    panel = len(questions) * (settings.agents * settings.rounds + (settings.pool == "model"))
    recalling = len(questions) * arm.memory.calls_to_recall if arm.memory else 0
    learning = _learning_calls(plan, arm)
    calls = (
        panel
        + recalling
        + sum(research_calls(settings, arm.parts, has_evidence=bool(chars)) for chars in supplied)
        + learning
    )
    read, written = calls * brief + (panel * seen + learning) * evidence / _CHARS_A_TOKEN, calls * _REPLY_TOKENS
    prices = [model.price(settings) for model in arm.parts.agent_models_for(settings)]
    cost = fmean(price.of(read, written) for price in prices if price) if all(prices) else None
    return Usage(calls=calls, input_tokens=round(read), output_tokens=written, cost_usd=cost)


def _learning_calls(plan: Plan, arm: Arm) -> int:
    if arm.memory is None or arm.settings.revisions == 0:
        return 0
    last = plan.periods[-1].start
    return arm.memory.calls_to_learn * sum(1 for case in plan.cases if case.resolution and case.resolution.known(last))
