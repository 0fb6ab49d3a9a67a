"""The made-up inputs of `benchmarks.calls` at one size. Each is built when it is first used."""

import pickle
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from hmmlearn import hmm as hmmlearn

import regimecast
from regimecast import constraints, hmm
from regimecast.constraints.problem import Binary, Problem
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import StudentT
from regimecast.hmm.ladder import fit_ladder
from regimecast.workflows.sources import load_market
from tests.synthetic import exchange_bars, implied_volatility

SYMBOLS = 10
_SHARES = 0.2, 0.3, 0.5
_WORDS = ["Profits beat hopes", "Shares fall on weak sales", "Board meets", "A great quarter"]


class Inputs:
    """Tables of `bars` rows, their files in the working folder, and what was fitted to them."""

    def __init__(self, bars: int) -> None:
        self.bars, self.rng = bars, np.random.default_rng(bars)
        self.prices = exchange_bars(bars, seed=11)
        self.closes, self.dates = self.prices["close"], self.prices.index
        self.panel = {f"S{n}": exchange_bars(bars, seed=n) for n in range(SYMBOLS)}
        self.implied = implied_volatility(self.prices).to_frame()
        self.events = pd.DataFrame({"date": self.dates[15::63], "kind": "earnings"})
        headlines = [f"{_WORDS[n % 4]} on day {n}" for n in range(bars)]
        self.news = pd.DataFrame({"date": self.dates + pd.Timedelta(hours=10), "text": headlines})
        self.returns = np.log(self.closes).diff().fillna(0.001).to_numpy()
        self.X = 100 * self.returns[:, None]
        self.symbols = np.digitize(self.X, [-1, -0.3, 0.3, 1])
        self.counts = np.round(4 * np.abs(self.X)).astype(int)
        self.trials = self.rng.multinomial(10, np.where(self.counts > 3, _SHARES, _SHARES[::-1]))
        self.window = constraints.Window(
            list("abcde"), self.dates, self.symbols[:, 0], self.X[:, 0]
        )
        self.probabilities = self.rng.dirichlet(np.ones(5), bars)
        self._write_files()

    def _write_files(self) -> None:
        self.prices.to_csv("prices.csv")
        self.prices.to_parquet("prices.parquet")
        self.prices.to_excel("prices.xlsx")
        self.prices.reset_index().to_json("prices.json", orient="records", date_format="iso")
        pd.concat(self.panel, names=["symbol"]).to_csv("symbols.csv")
        self.implied.to_csv("implied.csv")
        self.news.to_csv("news.csv", index=False)
        holdings = {"symbol": [f"S{n}" for n in range(self.bars)], "value": self.closes.round(2)}
        pd.DataFrame(holdings).to_csv("holdings.csv", index=False)
        rule = '[[rule]]\nkind = "never"\nstates = "a"\non = {:%Y-%m-%d}\n'
        Path("rules.toml").write_text("".join(map(rule.format, self.dates[::60])))
        Path("panel").mkdir()
        for symbol, prices in self.panel.items():
            prices.to_csv(f"panel/{symbol}.csv")

    def dated_from(self, start: str, most: int) -> pd.DataFrame:
        """Return the prices on a study's own dates, and no more of them than its paper had."""
        prices = self.prices.head(most)
        return prices.set_axis(pd.bdate_range(start, periods=len(prices), name="date"))

    @cached_property
    def market(self):
        return load_market(self.prices)

    @cached_property
    def analysis(self):
        return regimecast.analyze(self.market)

    @cached_property
    def gaussian(self) -> hmm.GaussianHMM:
        model = hmm.GaussianHMM(3).fit(self.X)
        model.save("gaussian.json")
        return model

    @cached_property
    def hmmlearn(self) -> hmmlearn.GaussianHMM:
        """The same parameters as `gaussian`."""
        own, model = self.gaussian, hmmlearn.GaussianHMM(3, implementation="scaling")
        model.startprob_, model.transmat_, model.n_features = own.startprob_, own.transmat_, 1
        model.means_, model.covars_ = own.means_, own.covars_[:, 0]
        Path("gaussian.pickle").write_bytes(pickle.dumps(model))
        return model

    @cached_property
    def driven(self) -> hmm.GaussianHMM:
        return hmm.GaussianHMM(3).fit(self.X, inputs=self.implied)

    @cached_property
    def state(self) -> hmm.FilterState:
        return self.gaussian.advance(self.X).state

    @cached_property
    def ladder(self):
        return fit_ladder(self.returns)

    @cached_property
    def rung(self):
        """Where the ladder stands after the last bar."""
        return self.ladder.filter(self.returns).state()

    @cached_property
    def constrained(self) -> constraints.ConstrainedHMM:
        rules = [constraints.MaxJump(1), constraints.MinStay(3)]
        return constraints.ConstrainedHMM(hmm.GaussianHMM(3), rules).fit(self.X)

    @cached_property
    def problem(self) -> Problem:
        """A variable for every tenth bar, each of which must differ from the next."""
        count, differ = self.bars // 10, ~np.eye(5, dtype=bool)
        domains = np.ones((count, 5), bool)
        domains[::3, 1:] = False
        return Problem(domains, [Binary((n, n + 1), differ) for n in range(count - 1)])

    @cached_property
    def mixture(self) -> Mixture:
        """A batch with a forecast for each bar."""
        return Mixture(1, 0, 0.005 + np.abs(self.returns[::-1, None]), StudentT(5))

    @cached_property
    def saved(self) -> str:
        regimecast.fit(self.prices, "saved.json")
        return "saved.json"
