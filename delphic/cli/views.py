"""Forecasts, revisions and scores, for a person at a terminal."""

from typing import TYPE_CHECKING, Any

from delphic.cli.terminal import mention, say, show_table, spelled_usage
from delphic.domain.forecast import Forecast, last_round
from delphic.domain.question import Probabilities

if TYPE_CHECKING:
    from delphic.backtest.results import Results
    from delphic.live.history import HistoryLine
    from delphic.nodes.revising.state import Revision

_BAR = 30


def headline(probabilities: Probabilities, most: int = 3) -> str:
    if list(probabilities) == ["Yes", "No"]:
        return f"Yes {probabilities['Yes']:.1%}"
    likeliest = sorted(probabilities, key=lambda label: -probabilities[label])[:most]
    more = ", ..." if len(probabilities) > most else ""
    return ", ".join(f"{label} {probabilities[label]:.1%}" for label in likeliest) + more


def show_forecast(forecast: Forecast) -> None:
    say(forecast["question"], "bold")
    filed = f", {forecast['subcategory']}" if forecast["subcategory"] else ""
    say(f"id {forecast['id']}, as of {forecast['as_of'][:10]}{filed}\n", "dim")
    bars = [[label, f"{p:6.1%}", "#" * round(p * _BAR)] for label, p in forecast["probabilities"].items()]
    show_table([["Outcome", "Chance", ""], *bars])
    say(f"\n{forecast['rationale']}")
    _show_sources(forecast)
    _show_panel(forecast)
    if blend := forecast["blend"]:
        say()
        parts = [[one["name"], headline(one["probabilities"]), f"{one['weight']:.2f}"] for one in blend["ingredients"]]
        show_table([["Ingredient", "Says", "Weight"], *parts])
        like = forecast["base_rate"]["sample_size"] if forecast["base_rate"] else 0
        say(f"The weights rest on {blend['record_size']} resolved question(s), and the prior on {like:.0f}.", "dim")
    say()
    if forecast["memory"]:
        version = f" (version {forecast['memory_version']})" if forecast["memory_version"] else ""
        say(f"Memory{version}: {'; '.join(entry['name'] for entry in forecast['memory'])}")
    for note in forecast["notes"]:
        say(note, "yellow")
    models = ", ".join(dict.fromkeys(receipt["model"] for receipt in forecast["receipts"])) or "No model"
    say(f"{models}: {spelled_usage(forecast['usage'])}", "dim")


def _show_sources(forecast: Forecast) -> None:
    if research := forecast["research"]:
        dropped = f"; dropped {research['late']} dated after as_of and {research['undated']} undated"
        say(
            f"\nSearched {research['provider']} with {len(research['queries'])} queries, and found "
            f"{research['found']} document(s){dropped if research['late'] or research['undated'] else ''}."
        )
    cited = {one for turn in forecast["panel"] for one in turn["cited"]}
    if forecast["sources"]:
        say(f"\nSources ({len(cited)} cited of {len(forecast['sources'])} read)", "bold")
    for source in forecast["sources"]:
        if source["id"] in cited:
            details = ", ".join(filter(None, (source["title"], source["published"], source["url"])))
            say(f"  [{source['id']}] {details}")


def _show_panel(forecast: Forecast) -> None:
    if not forecast["panel"]:
        return
    rounds = range(1, last_round(forecast["panel"])[0]["round"] + 1)
    said = {(turn["agent"], turn["round"]): headline(turn["probabilities"], 2) for turn in forecast["panel"]}
    agents = sorted({agent for agent, _ in said})
    lines = [[str(agent), *(said.get((agent, number), "no answer") for number in rounds)] for agent in agents]
    say()
    show_table([["Agent", *(f"Round {number}" for number in rounds)], *lines])


def show_revision(revision: "Revision") -> None:
    for note in revision["notes"]:
        mention(note)
    if not revision["questions"] and not revision["subcategories"]:
        if not revision["failures"]:
            say("Nothing new to learn from.")
        return
    say(f"Learned from {revision['questions']} resolved question(s).")
    for name in revision["new_subcategories"]:
        say(f"New subcategory: {name}")
    for outcome in revision["subcategories"]:
        status = "waiting for a gap to recur" if outcome["status"] == "waiting" else outcome["status"]
        say(f"{outcome['subcategory']}: {status}{spelled_validation(outcome['validation'])}", "bold")
        for edit in outcome["edits"]:
            say(f"  {spelled_edit(edit)}")
        for rejected in outcome["rejected"]:
            say(f"  not made: {spelled_edit(rejected['edit'])}: {rejected['why']}", "dim")
    say(f"The memory is now at version {revision['version']}." if revision["version"] else "No version was added.")
    say(spelled_usage(revision["usage"]), "dim")


def spelled_validation(validation: dict[str, Any] | None) -> str:
    if not validation:
        return ""
    if validation["verdict"] == "not validated":
        return " (not validated: too few other resolved questions)"
    return f" (Brier {validation['before']:.3f} -> {validation['after']:.3f} on {validation['questions']} replays)"


def spelled_edit(edit: dict[str, Any]) -> str:
    entry = edit["entry"]
    return (
        f"{edit['action']} {entry['kind']} {entry['name']!r}"
        if entry
        else f"{edit['action']} {', '.join(edit['targets'])}"
    )


def show_results(results: "Results") -> None:
    summary = results.summary
    show_table(results.arms.cells())
    for name, arm in summary["arms"].items():
        beside = [f"base rate {arm['base_rate']['brier']:.4f}"] if arm["n"] else []
        if (market := arm["market"])["n"]:
            beside.append(f"market {market['brier']:.4f} against {market['arm_brier']:.4f} on the {market['n']} priced")
        beside += [f"{group} {one['brier']:.4f} ({one['n']})" for group, one in arm["apart"].items() if one["n"]]
        if beside:
            say(f"Brier beside {name}: {'; '.join(beside)}", "dim")
    if results.has_seeds:
        say("\nMean ± standard deviation over seeds.")
        show_table(results.overview.cells())
    if summary["comparisons"]:
        say("\nPaired Brier differences with 95% intervals. Below zero, `arm` is better.")
        show_table(results.comparisons.cells())
    for note in summary["notes"]:
        say(note, "yellow")
    say(f"Paid for {spelled_usage(summary['spend'])}. Results are in {results.folder.path}.", "dim")


def show_history(positions: "list[HistoryLine]", score: dict[str, Any]) -> None:
    if not positions:
        say("There are no forecasts yet. Make one with `delphic forecast`.")
        return
    lines = [
        [
            one.question.id,
            f"{one.as_of:%Y-%m-%d}",
            " ".join(one.question.question.split())[:70],
            headline(one.probabilities, 1) if one.probabilities else "",
            (one.outcome or one.status)[:40] + (" (late)" if one.late else ""),
            *(f"{scored.brier:.3f}" if scored else "" for scored in (one.score, one.market)),
        ]
        for one in positions
    ]
    show_table([["Id", "As of", "Question", "Forecast", "Outcome", "Brier", "Market"], *lines])
    say("\n" + ", ".join(f"{score[status]} {status}" for status in ("open", "resolved", "void", "failed")) + ".")
    for heading, part in (
        ("Brier", score),
        ("Made after the outcome was known, so scored apart: Brier", score["late"]),
    ):
        market = part["market"]
        if part["n"]:
            say(f"{heading} {part['brier']:.4f} over {part['n']} question(s).")
        if market["n"]:
            say(f"On the {market['n']} priced: {market['our_brier']:.4f}; the market scored {market['brier']:.4f}.")
