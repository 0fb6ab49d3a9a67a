"""From probabilities to words: each bar's regime, the alert, and the run that holds now."""

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Matrix
from regimecast.forecasters.protocol import Model, regimes_of
from regimecast.forecasters.regime_names import with_hysteresis
from regimecast.market.market import Market
from regimecast.workflows.regimes.result import CurrentRegime


def regime_table(
    market: Market, model: Model, probabilities: Matrix, path: Indices | None = None
) -> pd.DataFrame:
    """Return one row for each of the market's dates, empty before those of `probabilities`."""
    names, label = regimes_of(model), getattr(model, "label", None)
    # The last digits of a vectorised pass depend on the length of its block, and so on later bars.
    probabilities = probabilities.round(12) + 0.0  # no -0.0
    if path is None:
        path = label(probabilities, market.as_of(-1)) if label else probabilities.argmax(axis=1)
    first = len(market) - len(probabilities)
    chances = np.vstack([np.full((first, len(names)), np.nan), probabilities]).T
    is_empty = np.arange(len(market)) < first
    alerts = np.append(is_empty[:first], with_hysteresis(probabilities[:, -1]))
    codes = np.append(np.full(first, -1), path)
    columns = {
        "date": market.dates,
        "regime": pd.Series(names).array.take(codes, allow_fill=True),
        **{f"p_{name}": each for name, each in zip(names, chances, strict=True)},
        "alert": pd.arrays.BooleanArray(alerts, is_empty),
    }
    return pd.DataFrame(columns)


def current_regime(table: pd.DataFrame) -> CurrentRegime:
    """Describe the table's last row."""
    last = table.iloc[-1]
    others = np.flatnonzero(table["regime"] != last["regime"])
    start = int(others[-1]) + 1 if len(others) else 0
    run = table["date"].iloc[start], len(table) - start
    probability = float(last[f"p_{last['regime']}"])
    return CurrentRegime(last["date"], last["regime"], probability, *run, bool(last["alert"]))
