"""A forecast, for a person at a terminal."""

from delphic.cli.terminal import say, show_table, spelled_usage
from delphic.domain.forecast import Forecast, answer_of, last_round
from delphic.domain.spaces import Choices

_BAR = 30


def show_forecast(forecast: Forecast) -> None:
    say(forecast["question"], "bold")
    filed = f", {forecast['subcategory']}" if forecast["subcategory"] else ""
    say(f"id {forecast['id']}, as of {forecast['as_of'][:10]}{filed}\n", "dim")
    _show_answer(forecast)
    say(f"\n{forecast['rationale']}")
    _show_sources(forecast)
    _show_panel(forecast)
    if blend := forecast["blend"]:
        say()
        parts = [
            [one["name"], forecast.space.headline(answer_of(one)), f"{one['weight']:.2f}"]
            for one in blend["ingredients"]
        ]
        show_table([["Ingredient", "Says", "Weight"], *parts])
        prior = f", and the prior on {forecast['base_rate']['sample_size']:.0f}" if forecast["base_rate"] else ""
        say(f"The weights rest on {blend['record_size']} resolved question(s){prior}.", "dim")
    say()
    if forecast["memory"]:
        version = f" (version {forecast['memory_version']})" if forecast["memory_version"] else ""
        say(f"Memory{version}: {'; '.join(entry['name'] for entry in forecast['memory'])}")
    for note in forecast["notes"]:
        say(note, "yellow")
    models = ", ".join(dict.fromkeys(receipt["model"] for receipt in forecast["receipts"])) or "No model"
    say(f"{models}: {spelled_usage(forecast['usage'])}", "dim")


def _show_answer(forecast: Forecast) -> None:
    if isinstance(space := forecast.space, Choices):
        bars = [[label, f"{p:6.1%}", "#" * round(p * _BAR)] for label, p in forecast["probabilities"].items()]
        show_table([["Outcome", "Chance", ""], *bars])
    else:
        from delphic.cli.distribution_view import show_distribution

        show_distribution(space, forecast["quantiles"])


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
    said = {(turn["agent"], turn["round"]): forecast.space.headline(answer_of(turn)) for turn in forecast["panel"]}
    agents = sorted({agent for agent, _ in said})
    lines = [[str(agent), *(said.get((agent, number), "no answer") for number in rounds)] for agent in agents]
    say()
    show_table([["Agent", *(f"Round {number}" for number in rounds)], *lines])
