"""A forecast, for a person at a terminal."""

from typing import TYPE_CHECKING

from delphic.cli.terminal import say, show_table, spelled_usage
from delphic.domain.forecast import Forecast, last_round
from delphic.domain.question import Probabilities

if TYPE_CHECKING:
    pass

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
