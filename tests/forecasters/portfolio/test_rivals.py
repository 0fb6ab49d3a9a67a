import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from scipy import stats

from regimecast.forecasters.desk import HistoricalSimulation, RiskMetrics
from regimecast.forecasters.portfolio.dcc_garch import DccGarch
from regimecast.workflows.portfolio.sources import load_positions
from tests.synthetic import two_regimes

WEIGHTS = np.array([0.7, -0.4])
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def market():
    own, other = (two_regimes(900, seed, wild=0.012)[0] for seed in (1, 2))
    returns = np.hstack([own, 0.7 * own + other])
    prices = pd.DataFrame(
        100 * np.exp(returns.cumsum(0)), pd.bdate_range("2015", periods=900), [*"AB"]
    )
    return load_positions(dict(zip("AB", WEIGHTS, strict=True)), dict(prices.items()), {}).market


def stepped(model, market):
    fitted = model.fit(market.as_of(889), RNG)
    for origin in range(890, 900):
        fitted.advance(market.as_of(origin))
    return fitted


def test_riskmetrics_is_the_exponential_covariance_of_the_holdings(market):
    gains = np.expm1(market.as_of(-1).holdings.returns[:0:-1])
    covariance = 0.06 * gains.T * 0.94 ** np.arange(len(gains)) @ gains
    expected = stats.norm.ppf(0.01) * np.sqrt(4 * WEIGHTS @ covariance @ WEIGHTS)
    found = stepped(RiskMetrics(), market).forecast(4, RNG)[-1].distribution.quantile(0.01)
    assert found == pytest.approx(expected, rel=0.01)


def test_historical_simulation_gives_the_quantiles_of_its_window(market):
    found = stepped(HistoricalSimulation(), market).forecast(1, RNG)[0].quantiles([0.05, 0.95])
    assert found == pytest.approx(
        np.quantile(market.as_of(-1).returns[-500:], [0.05, 0.95]), rel=0.08
    )


def test_dcc_agrees_with_arch_margins_under_the_textbook_recursion(market):
    fitted, returns = stepped(DccGarch(), market), market.as_of(-1).holdings.returns[1:]
    fits = [
        arch_model(100 * each, o=1, dist="t").fit(disp="off", last_obs=889) for each in returns.T
    ]
    fits = [
        arch_model(100 * x, o=1, dist="t").fix(fit.params)
        for x, fit in zip(returns.T, fits, strict=True)
    ]
    shocks = np.column_stack([each.resid / each.conditional_volatility for each in fits])
    a, b = fitted.correlation.reaction, fitted.correlation.decay
    state = usual = np.corrcoef(shocks[:889].T)
    for z in shocks:
        state = (1 - a - b) * usual + a * np.outer(z, z) + b * state
    spreads = (
        np.array([each.forecast(horizon=1).variance.iloc[-1, 0] for each in fits]) ** 0.5 / 100
    )
    exposures = WEIGHTS * spreads / np.sqrt(np.diag(state))
    expected = np.sqrt(exposures @ state @ exposures)
    assert fitted.forecast(1, RNG)[0].volatility == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("model", [DccGarch(), RiskMetrics(), HistoricalSimulation()])
@pytest.mark.parametrize("first", [60, 600])
def test_a_thinned_block_is_forecast_as_its_bars_are_one_by_one(market, model, first):
    """From bar 60, the window of the historical simulation is still filling."""
    fitted, kept = model.fit(market.as_of(first), RNG), slice(1, None, 40)
    (block,) = fitted.forecast_block(market.as_of(first + 250), 250, [5], RNG, kept)
    singles = []
    for origin in range(first + 1, first + 251):
        fitted.advance(market.as_of(origin))
        singles.append(fitted.forecast(5, RNG)[-1])
    expected = [each.summary() for each in singles[::40]]
    np.testing.assert_allclose(np.transpose(block.summary()), expected, rtol=1e-6, atol=1e-12)
