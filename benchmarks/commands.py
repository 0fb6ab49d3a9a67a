"""Every command as a user runs it, and its function in a warm process, on one year and on 24.

The yardstick is a script that imports arch, fits GJR-GARCH to the same file and simulates 20 days.
All figures are CPU time, so that other work on the machine matters little.

    python -m benchmarks.commands [FILE]
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import regimecast
from benchmarks.timing import print_table
from tests.synthetic import exchange_bars

_PEER = """
import sys
import numpy as np
import pandas as pd
from arch import arch_model
returns = 100 * np.log(pd.read_csv(sys.argv[1])["close"]).diff().dropna()
fitted = arch_model(returns, o=1, dist="t").fit(disp="off")
fitted.forecast(horizon=20, method="simulation", simulations=4000)
"""
_SHORT = 250

COMMANDS = {
    "check": "check a.csv",
    "forecast": "forecast a.csv",
    "regimes": "regimes a.csv",
    "fit": "fit a.csv --out fitted.json",
    "update": "update saved.json a.csv",
    "analyze": "analyze a.csv",
    "backtest": "backtest a.csv",
    "allocate": "allocate a.csv",
    "compare": "compare a.csv",
    "portfolio": "portfolio holdings.csv a.csv b.csv",
}
FUNCTIONS: dict[str, Callable[[], object]] = {
    "check": lambda: regimecast.check("a.csv"),
    "forecast": lambda: regimecast.forecast("a.csv"),
    "regimes": lambda: regimecast.regimes("a.csv"),
    "fit": lambda: regimecast.fit("a.csv", "fitted.json"),
    "update": lambda: regimecast.update("saved.json", "a.csv"),
    "analyze": lambda: regimecast.analyze("a.csv"),
    "backtest": lambda: regimecast.backtest("a.csv"),
    "allocate": lambda: regimecast.allocate("a.csv"),
    "compare": lambda: regimecast.compare("a.csv"),
    "portfolio": lambda: regimecast.portfolio("holdings.csv", ["a.csv", "b.csv"]),
}


def cpu_seconds(job: Callable[[], object], rounds: int) -> float:
    """Return the least CPU time of a job, with its child processes. `update` gets a new bar."""
    spent = []
    for _ in range(rounds):
        shutil.copy("yesterday.json", "saved.json")
        before = time.process_time() + sum(os.times()[2:4])
        job()
        spent.append(time.process_time() + sum(os.times()[2:4]) - before)
    return min(spent)


def python(*arguments: str, **environment: str) -> Callable[[], object]:
    command = [sys.executable, *arguments]
    return lambda: subprocess.check_output(command, env=os.environ | environment)


def command(line: str, **environment: str) -> Callable[[], object]:
    return python("-m", "regimecast", *shlex.split(line), "--quiet", **environment)


def first_run() -> None:
    with tempfile.TemporaryDirectory() as empty:
        command(COMMANDS["analyze"], NUMBA_CACHE_DIR=empty, REGIMECAST_CACHE=empty)()


def write_files(prices, bars: int) -> None:
    own = prices.tail(bars)
    own.to_csv("a.csv")
    exchange_bars(len(own), seed=1).set_axis(own.index).to_csv("b.csv")
    Path("holdings.csv").write_text("symbol,weight\na,60%\nb,40%\n")
    regimecast.fit(own[:-1], "yesterday.json")


def rows(prices, names: list[str], rounds: int) -> Iterator[list[str]]:
    columns = []
    for bars in (_SHORT, len(prices)):
        write_files(prices, bars)
        for name in names:  # fills the cache of compiled code
            cpu_seconds(FUNCTIONS[name], 1)
        peer = cpu_seconds(python("-c", _PEER, "a.csv"), rounds)
        whole = {name: cpu_seconds(command(COMMANDS[name]), rounds) for name in names}
        inner = {name: f"{cpu_seconds(FUNCTIONS[name], rounds):.3f}" for name in names}
        if "analyze" in names:
            whole["analyze, first run"] = cpu_seconds(first_run, rounds)
        whole["the arch script"] = peer
        columns.append(
            {k: [f"{v:.2f}", f"{v / peer:.2f}", inner.get(k, "")] for k, v in whole.items()}
        )
    for name in columns[0]:
        yield [name, *columns[0][name], *columns[1][name]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="prices; default: 6,000 made-up bars")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--rounds", type=int, default=3, help="runs, of which the best counts")
    options = parser.parse_args()
    prices = regimecast.read_prices(options.file) if options.file else exchange_bars(6000)
    sizes = (f"{bars:,} bars" for bars in (_SHORT, len(prices)))
    header = [cell for size in sizes for cell in (f"{size}: command, s", "Ratio", "Function, s")]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_table(["Job", *header], rows(prices, options.only, options.rounds))


if __name__ == "__main__":
    main()
