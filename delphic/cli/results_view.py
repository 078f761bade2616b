"""A backtest's scores, for a person at a terminal."""

from typing import TYPE_CHECKING

from delphic.cli.terminal import say, show_table, spelled_usage

if TYPE_CHECKING:
    from delphic.backtest.results import Results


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
        numeric = {group: one["numeric"] for group, one in arm["apart"].items() if one["numeric"]["n"]}
        if apart := [f"{group} {one['crps']:.4f} ({one['n']})" for group, one in numeric.items()]:
            say(f"CRPS of {name}, apart: {'; '.join(apart)}", "dim")
    if results.has_seeds:
        say("\nMean ± standard deviation over seeds.")
        show_table(results.overview.cells())
    if summary["comparisons"]:
        say("\nPaired differences with 95% intervals. Below zero, `arm` is better.")
        show_table(results.comparisons.cells())
    for note in summary["notes"]:
        say(note, "yellow")
    say(f"Paid for {spelled_usage(summary['spend'])}. Results are in {results.folder.path}.", "dim")
