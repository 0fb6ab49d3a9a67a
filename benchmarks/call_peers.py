"""What a user of other libraries would write for the jobs of `benchmarks.calls`."""

from collections.abc import Iterator

import constraint
import numpy as np
import pandas as pd
from arch import arch_model
from hmmlearn import hmm as hmmlearn
from hmmlearn import vhmm
from jumpmodels.jump import JumpModel
from prophet import Prophet
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

from benchmarks.call_inputs import Inputs
from regimecast.evaluation.schedule import Schedule


def hmmlearn_fit(family: str, X, lengths=None, states: int = 3, **settings):
    """One start of 100 iterations, in its fastest mode."""
    fixed = {"n_iter": 100, "tol": -np.inf, "random_state": 0, "implementation": "scaling"}
    library = vhmm if family.startswith("Variational") else hmmlearn
    return getattr(library, family)(states, **fixed, **settings).fit(X, lengths)


def switching_regression(d: Inputs):
    return MarkovRegression(d.X[1:], 2, exog=d.X[:-1], switching_variance=True).fit()


def _blocks(d: Inputs) -> Iterator[tuple[int, int]]:
    """Yield the bars known at each fit of a default backtest, and at the end of its stretch."""
    schedule = Schedule.of(d.bars)
    for origin in schedule.refits(schedule.origins):
        yield origin + 1, min(origin + 1 + schedule.refit, d.bars)


def arch_walk(d: Inputs, **settings) -> None:
    start = None
    for known, end in _blocks(d):
        model = arch_model(d.X[:end], dist="t", **settings)
        fitted = model.fit(disp="off", last_obs=known, starting_values=start)
        fitted.forecast(start=known - 1)
        start = fitted.params


def hmmlearn_walk(d: Inputs) -> None:
    """It has no filter, so each bar's probabilities take a pass over the last 250."""
    for known, end in _blocks(d):
        model = hmmlearn_fit("GaussianHMM", d.X[:known])
        for bar in range(known, end):
            model.predict_proba(d.X[max(bar - 250, 0) : bar])


def arima_walk(d: Inputs) -> None:
    for known, end in _blocks(d):
        fitted = ARIMA(d.X[:known][-2500:], order=(1, 0, 1)).fit()
        fitted.extend(d.X[known:end]).get_prediction()


def prophet_walk(d: Inputs) -> None:
    table = pd.DataFrame({"ds": d.dates, "y": np.log(d.closes.to_numpy())})
    for known, end in _blocks(d):
        Prophet().fit(table[:known]).predict(table[known:end])


def jump_fit(d: Inputs) -> None:
    """One fit, on features like ours."""
    returns = pd.Series(d.returns)
    columns = [returns.ewm(halflife=n).mean() for n in (10, 20, 60)]
    rows = pd.concat(columns, axis=1).transform(lambda each: each / each.std()).to_numpy()
    JumpModel(2, 15.0).fit(rows, sort_by=None).predict_online(rows)


def solve_constraints(d: Inputs) -> dict:
    problem = constraint.Problem()
    for variable, domain in enumerate(d.problem.domains):
        problem.addVariable(variable, np.flatnonzero(domain).tolist())
    for each in d.problem.constraints:
        problem.addConstraint(lambda a, b, pairs=each.pairs: pairs[a, b], each.scope)
    return problem.getSolution()
