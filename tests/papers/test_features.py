import numpy as np
import pandas as pd
import pytest

from regimecast.papers.features import bar_features, select_features
from regimecast.workflows.sources import load_market
from tests.synthetic import price_bars


def test_three_markets_give_thirteen_features():
    bars, others = price_bars(60), {"b": price_bars(60, 1), "c": price_bars(60, 2)}
    history = load_market(bars, companions=others, closes_no_later=others).as_of(-1)
    relative, levels = (pd.DataFrame(bar_features(history, each)) for each in (False, True))
    assert relative.shape == levels.shape == (60, 13)
    high, close = others["c"]["high"].iloc[-1], others["c"]["close"].iloc[-2]
    assert relative["c high"].iloc[-1] == pytest.approx(np.log(high / close))
    assert levels["c high"].iloc[-1] == high


def test_the_filter_keeps_what_is_relevant_and_not_redundant():
    target, a, b, c = np.random.default_rng(0).standard_normal((4, 500))
    columns = {"noise": c, "weak": target + 3 * b, "strong": target + a, "target": target}
    table = pd.DataFrame(columns).assign(copy=target + 1.1 * a, flat=1.0, absent=np.nan)
    assert select_features(table, "target", 7, 0.9) == ["target", "strong", "weak", "noise"]
    assert select_features(table, "target", 2, 0.9) == ["target", "strong"]
