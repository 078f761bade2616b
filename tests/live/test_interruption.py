"""After a kill or Ctrl-C, the same command finishes the work and pays again only for calls in flight."""

import signal
import threading
import time
from datetime import UTC, datetime

import pytest

from delphic import Workspace, forecast_graph
from delphic.ledger import Ledger
from tests.support.market_servers import MarketServer
from tests.support.questions import match, write_lines
from tests.support.servers import eventually
from tests.support.web_server import set_environment

IN_FLIGHT = 4
LIMIT = "--set", f"max_requests={IN_FLIGHT}"
# A reply that has arrived and is being stored is still in flight.
REPAID = 2 * IN_FLIGHT


@pytest.fixture
def interrupt(provider, spawn):
    def run(command, *stops):
        provider.seen = []
        for calls, how in stops:

            def slow_down(seen, calls=calls):
                """Or on a busy machine the command could end before it is signalled."""
                provider.latency = 0.05 if len(provider.seen) < calls else 3

            provider.script = slow_down
            process = spawn(
                *command, *LIMIT, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
            )
            eventually(lambda calls=calls, process=process: len(provider.seen) >= calls or process.poll() is not None)
            process.send_signal(how)
            _, errors = process.communicate()
            assert process.returncode == (130 if how == signal.SIGINT else -how) and "Traceback" not in errors, errors
        provider.script, provider.latency = lambda seen: None, 0

    return run


def test_forecasting_a_file(provider, interrupt, cli, tmp_path):
    command = "forecast", write_lines(tmp_path / "q.jsonl", map(match, range(20))), "--preset", "infodelphi", "--json"
    interrupt(command, (30, signal.SIGKILL), (80, signal.SIGINT))
    assert len(cli(*command).lines) == len(list(Workspace.current().ledger.entries())) == 20
    assert len(provider.seen) <= 120 + 2 * REPAID


def test_a_backtest(provider, interrupt, cli, tmp_path):
    command = "backtest", write_lines(tmp_path / "q.jsonl", map(match, range(16))), "--out"
    cli(*command, tmp_path / "whole")
    calls = len(provider.seen)
    interrupt((*command, tmp_path / "broken"), (20, signal.SIGKILL), (52, signal.SIGKILL), (90, signal.SIGINT))
    cli(*command, tmp_path / "broken")
    assert (tmp_path / "broken" / "forecasts.jsonl").read_text() == (tmp_path / "whole" / "forecasts.jsonl").read_text()
    assert len(provider.seen) <= calls + 3 * REPAID


@pytest.mark.parametrize("command", ["learn", "sync"])
def test_learning(provider, interrupt, cli, tmp_path, monkeypatch, command):
    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        listed = [server.add("manifold", match(number)["question"]) for number in range(20)]
        (tmp_path / "q.jsonl").write_text(cli("markets", "manifold").out)
        lines = cli("forecast", tmp_path / "q.jsonl", "--preset", "foco", "--set", "search=none", "--json").lines
        for market, line in zip(listed, lines, strict=True):
            market.resolve("Yes", datetime.now(UTC))
            if command == "learn":
                cli("resolve", line["id"], "yes")
        learning = command, "--preset", "foco", "--set", "search=none", "--set", "validation=0"
        interrupt(learning, (12, signal.SIGKILL), (34, signal.SIGINT))
        cli(*learning)
    workspace = Workspace.current()
    assert (len(workspace.lessons("foco").all()), workspace.memory.versions().head) == (20, 1)
    assert len(provider.seen) <= 42 + 2 * REPAID


def test_replies_do_not_pile_up_behind_a_slow_disk(provider, monkeypatch):
    free, save = threading.Event(), Ledger.save_calls
    monkeypatch.setattr(Ledger, "save_calls", lambda *arguments: free.wait() and save(*arguments))
    context = {"preset": "cot", "agents": 20, "max_requests": IN_FLIGHT}
    run = threading.Thread(target=forecast_graph.invoke, args=["Snow?"], kwargs={"context": context})
    run.start()
    eventually(lambda: len(provider.seen) >= REPAID)
    time.sleep(0.5)
    at_risk = len(provider.seen)
    free.set()
    run.join()
    assert (at_risk, len(provider.seen)) == (REPAID, 20)
