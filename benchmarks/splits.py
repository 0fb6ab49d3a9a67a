"""What the checks make of small splits that are put into real prices.

python -m benchmarks.splits AAPL.csv KO.csv ...
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

from regimecast import read_prices
from regimecast.market.findings import Check
from regimecast.market.market import Market

BARS, LATEST, TRIALS = 100, 11, 200
RATIOS = {"5 for 4": 1.25, "3 for 2": 1.5, "None": 1.0}
# The days in a bar, whether it is a close alone, and whether the split comes at its open.
LAYOUTS = {
    "Daily": (1, False, True),
    "Daily closes": (1, True, True),
    "Weekly, any day": (5, False, False),
    "Weekly, at the open": (5, False, True),
    "Monthly, any day": (21, False, False),
    "Monthly, at the open": (21, False, True),
    "Monthly closes": (21, True, False),
}
WAYS = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
OUTCOMES = ("repaired", "asked", "named", "missed", "wrong")


def bars_of(days: pd.DataFrame, length: int, alone: bool) -> Market:
    bars = days.groupby(np.arange(len(days)) // length).agg(WAYS)
    bars.index = pd.date_range("2000-01-07", periods=BARS, freq={1: "B", 5: "7D", 21: "ME"}[length])
    return Market.from_bars(bars[["close"]] if alone else bars)


def volatility(market: Market) -> float:
    squares = np.nan_to_num(market.returns) ** 2
    recent = np.average(squares, weights=0.85 ** np.arange(len(squares))[::-1])
    return float(np.sqrt(0.7 * recent + 0.3 * squares.mean()))


def trial(
    prices: pd.DataFrame, ratio: float, layout: tuple[int, bool, bool], rng: np.random.Generator
) -> str:
    length, alone, at_open = layout
    end = rng.integers(BARS * length, len(prices))
    days = prices[list(WAYS)].iloc[end - BARS * length : end].astype(float)
    bar = BARS - 1 - int(rng.integers(LATEST))
    day = bar * length + (0 if at_open else int(rng.integers(length)))
    # Not a round multiple, so that the steps of the prices give nothing away.
    spoilt = days * np.pi
    spoilt.iloc[day:, :4] /= ratio
    spoilt.iloc[day:, 4] *= rng.choice([1, ratio])
    market, clean = (bars_of(each, length, alone) for each in (spoilt, days))
    found = market.findings
    if found.detail(Check.OPEN_QUESTION):
        return "asked"
    if len(found.dates(Check.SPLIT)):
        is_right = ratio > 1 and np.allclose(market.returns, clean.returns, equal_nan=True)
        return "repaired" if is_right else "wrong"
    if ratio == 1:
        return "named" if found.detail(Check.JUMP) else "harmless"
    if market.dates[min(bar, len(market) - 1)] in found.dates(Check.JUMP):
        return "named"
    return "missed" if abs(volatility(market) / volatility(clean) - 1) > 0.1 else "harmless"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="daily bars, at least 2,101 in each")
    series = [read_prices(each) for each in parser.parse_args().files]
    rng = np.random.default_rng(0)
    print(f"Percent {' / '.join(OUTCOMES)}\n\n| Bars | {' | '.join(RATIOS)} |\n|---|---|---|---|")
    for name, layout in LAYOUTS.items():
        cells = []
        for ratio in RATIOS.values():
            chosen = (series[at % len(series)] for at in range(TRIALS))
            counts = Counter(trial(each, ratio, layout, rng) for each in chosen)
            cells.append(" / ".join(f"{100 * counts[each] / TRIALS:.0f}" for each in OUTCOMES))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
