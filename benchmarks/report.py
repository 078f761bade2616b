"""How long a report takes to build, how large it is, and how soon it responds in Chromium.

python -m benchmarks.report RUN...                  measure finished runs
python -m benchmarks.report RUN --from QUESTIONS    first make RUN, answered by a scripted model
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.provider import Provider, usual_reply

ARMS = ("default", "infodelphi", "debate", "self-consistency")
RATIONALE_CHARS = 1200


def wordy_reply(seen):
    """Words of the prompt in random order, which compress worse than prose. No two rationales are alike."""
    if seen.purpose != "forecast":
        return None
    chance = random.Random()
    cited = chance.sample(seen.documents, min(3, len(seen.documents)))
    words = " ".join(chance.choices(re.findall(r"[A-Za-z0-9]+", seen.system + seen.prompt), k=400))
    rationale = words[:RATIONALE_CHARS] + "".join(f" [{one}]" for one in cited)
    return usual_reply(seen) | {"rationale": rationale, "cited": cited}


def delphic(*arguments, **environment):
    command = [sys.executable, "-m", "delphic", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)


def make_run(questions, run, arms):
    provider = Provider(keep=False)
    provider.script = wordy_reply
    presets = [f"--preset={arm}" for arm in arms]
    options = ["--model=openai:gpt-4o-mini", "--set=search=none", "--period=30", *presets]
    delphic("backtest", questions, "--out", run, *options, OPENAI_BASE_URL=f"{provider.url}/v1", OPENAI_API_KEY="none")
    provider.close()


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(run, file):
    from tests.support.report_browser import chromium

    built = seconds(lambda: delphic("report", run, "--out", file))
    with chromium() as browser:
        page = browser.new_page()

        def show(action, selector):
            return seconds(lambda: (action(), page.locator(selector).first.wait_for()))

        opened = show(lambda: page.goto(f"{file.as_uri()}#questions"), "#rows a")
        sorted_ = show(lambda: page.click("[data-sort=question]"), "[aria-sort=ascending]")
        forecast = show(lambda: page.locator("#rows a").first.click(), "#forecast h1")
        left_out = page.locator("#left-out").count()
    print(
        f"{run}: built in {built:.1f} s, {file.stat().st_size / 1e6:.1f} MB{' (trimmed)' if left_out else ''}; "
        f"table shown in {opened:.2f} s, sorted in {sorted_:.2f} s, forecast opened in {forecast:.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--from", dest="questions", type=Path)
    parser.add_argument("--preset", action="append", help=f"an arm of the run to make; by default {ARMS}")
    given = parser.parse_args()
    if given.questions:
        make_run(given.questions, given.runs[0], given.preset or ARMS)
    with tempfile.TemporaryDirectory() as folder:
        for one in given.runs:
            measure(one, Path(folder) / "report.html")
