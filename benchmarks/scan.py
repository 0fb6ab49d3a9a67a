"""A scan beside its fits alone, on one core and on two, and at ten times the symbols.

Run as `python -m benchmarks.scan [--symbols N] [--bars N] [--against SRC [--files FOLDER]]`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.timing import print_table, seconds
from regimecast import read_prices, scan
from regimecast.workflows.daily.snapshot import Settings, process_bars
from regimecast.workflows.workers import ONE_THREAD
from tests.synthetic import price_bars

SHORT_BARS = 130


def write_markets(folder: Path, symbols: int, bars: int) -> Path:
    """Fill a new folder with made-up price files."""
    folder.mkdir()
    for seed in range(symbols):
        price_bars(bars, seed).round(4).to_csv(folder / f"S{seed:05}.csv")
    return folder


def fits_alone(folder: Path) -> float:
    """Return the seconds of the checking, fitting and filtering, without reading or writing."""
    total = 0.0
    for file in sorted(folder.iterdir()):
        prices = read_prices(file)
        total += seconds(partial(process_bars, prices, {}, Settings()))
    return total


def command(source: Path, jobs: int, out: Path, **environment: str) -> tuple[float, float]:
    """Return the seconds of `regimecast scan`, and the peak megabytes of all its processes."""
    arguments = ["scan", str(source), "--out", str(out), "--jobs", str(jobs), "--quiet"]
    started, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "regimecast", *arguments]
    run = psutil.Popen(line, stdout=subprocess.DEVNULL, env=os.environ | environment)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [run, *run.children()]))
        time.sleep(0.1)
    if run.returncode:
        raise SystemExit(f"the scan of {source} ended with status {run.returncode}")
    return time.perf_counter() - started, peak / 1e6


def cores(work: Path, symbols: int, bars: int) -> None:
    folder = write_markets(work / "markets", symbols, bars)
    scan(folder / "S00000.csv", work / "warm", jobs=1)
    fits = fits_alone(folder)
    one, two = (command(folder, jobs, work / f"on{jobs}")[0] for jobs in (1, 2))
    pair = write_markets(work / "pair", 2, SHORT_BARS)
    start_one, start_two = (command(pair, jobs, work / f"pair{jobs}")[0] for jobs in (1, 2))
    again = command(folder, 1, work / "on1")[0]
    runs = {
        "Fits alone": (fits, 0.0),
        "Scan, one core": (one, start_one),
        "Scan, two cores": (two, start_two),
        "Scan again, nothing changed": (again, start_one),
    }
    print_table(
        [f"{symbols:,} symbols of {bars:,} bars", "Seconds", "Of which start-up", "ms a symbol"],
        (
            [name, f"{whole:.1f}", f"{start:.1f}", f"{1e3 * (whole - start) / symbols:.0f}"]
            for name, (whole, start) in runs.items()
        ),
    )
    ratios = {
        "Scan on one core over fits alone": (one / fits, (one - start_one) / fits),
        "One core over two": (one / two, (one - start_one) / (two - start_two)),
    }
    print_table(
        ["Ratio", "Whole command", "After start-up"],
        ([name, *(f"{each:.2f}" for each in both)] for name, both in ratios.items()),
    )


def against(work: Path, folder: Path, package: Path) -> None:
    """Compare with the regimecast in another folder, in CPU time."""

    def cpu_seconds(source: Path, out: str, **environment: str) -> float:
        before = sum(os.times()[2:4])
        command(source, 1, work / out, **environment)
        return sum(os.times()[2:4]) - before

    files, times = sorted(folder.iterdir()), []
    for side, environment in enumerate([{}, {"PYTHONPATH": str(package)}]):
        cpu_seconds(files[0], f"compiled{side}", **environment)
        times.append([cpu_seconds(folder, f"side{side}", **environment) for _ in range(2)])
    print_table(
        [f"{len(files):,} symbols", "Seconds", "The other version", "Ratio"],
        (
            [name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]
            for name, ours, theirs in zip(["First scan", "Nothing changed"], *times, strict=True)
        ),
    )


def growth(work: Path, symbols: int) -> None:
    def row(count: int) -> list[str]:
        folder = write_markets(work / f"short{count}", count, SHORT_BARS)
        elapsed, peak = command(folder, 2, work / f"out{count}")
        return [f"{count:,}", f"{elapsed:.1f}", f"{peak:.0f}"]

    header = [f"Symbols of {SHORT_BARS} bars, two cores", "Seconds", "Peak MB"]
    print_table(header, map(row, [symbols, 10 * symbols]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--symbols", type=int, default=30)
    parser.add_argument("--bars", type=int, default=2_500)
    parser.add_argument("--against", type=Path, help="the src folder of another version")
    parser.add_argument("--files", type=Path, help="a folder of prices for that comparison")
    options = parser.parse_args()
    # Here and in the commands, so that one job means one core.
    os.environ.update(ONE_THREAD)
    with tempfile.TemporaryDirectory() as work, threadpool_limits(1):
        if options.against:
            made_up = partial(write_markets, Path(work, "markets"), options.symbols, options.bars)
            against(Path(work), options.files or made_up(), options.against)
            return
        cores(Path(work), options.symbols, options.bars)
        growth(Path(work), options.symbols)


if __name__ == "__main__":
    main()
