"""The table of `benchmarks.calls`. A case covers the public names that its label has in `code`."""

import copy
import pickle
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scoringrules
from plotly.graph_objects import Figure, Scatter
from scipy import stats
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import regimecast as rc
from benchmarks import call_peers as peers
from benchmarks.call_inputs import SYMBOLS, Inputs
from benchmarks.commands import command
from regimecast import constraints as rules
from regimecast import hmm
from regimecast.constraints.ac3 import ac3
from regimecast.constraints.search import solve
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.pooled import Pooled
from regimecast.distributions.shapes import Normal, SkewedT
from regimecast.distributions.simulated import Simulated
from regimecast.forecasters.names import MODELS, make_model
from regimecast.forecasters.protocol import gives_forecasts
from regimecast.hmm.ladder import LadderHMM, fit_ladder
from regimecast.market import reading
from regimecast.progress import listening
from regimecast.report import figures, pages
from regimecast.workflows.sources import load_market
from regimecast.workflows.text import with_text

Job = Callable[[Inputs], object]


class Peer(NamedTuple):
    name: str
    job: Job
    reason: str = ""
    """Why we may be the slower. It is printed only if we are."""


class Case(NamedTuple):
    label: str
    job: Job
    peer: Peer | None = None


_STARTS = "Twelve starts run to convergence, against one of 100 iterations."
_DETECTS = "The layout and the dates are detected, and every cell is checked."
_SCORES = "Each forecast is also a distribution, scored beside the last close."


def _read_dated(file: str) -> pd.DataFrame:
    return pd.read_csv(file, index_col="date", parse_dates=True)


def _read(label: str, reader: Callable, file: str, peer: Callable = _read_dated) -> Case:
    return Case(label, lambda d: reader(file), Peer("pandas", lambda d: peer(file), _DETECTS))


def _fit(family: str, data: str = "X", peer: str | None = None, **settings) -> Case:
    def theirs(d: Inputs) -> object:
        return peers.hmmlearn_fit(peer or family, getattr(d, data), **settings)

    return Case(
        f"`{family}`",
        lambda d: getattr(hmm, family)(3, **settings).fit(getattr(d, data)),
        Peer("hmmlearn", theirs, _STARTS),
    )


def _methods(owner: str, data: str, *names: str, peer: bool = False) -> Case:
    """Call each method of one of the inputs on another."""

    def calls(model: str) -> Job:
        return lambda d: [getattr(getattr(d, model), name)(getattr(d, data)) for name in names]

    label = ", ".join(f"`{name}`" for name in names)
    return Case(label, calls(owner), Peer("hmmlearn", calls("hmmlearn")) if peer else None)


def _model(name: str) -> Case:
    if gives_forecasts(make_model(name)):
        return Case(f"`{name}`", lambda d: rc.backtest(d.market, name), _MODEL_PEERS.get(name))
    label = f"`{name}`, in `regimes`"
    return Case(label, lambda d: rc.regimes(d.market, model=name), _MODEL_PEERS.get(name))


def _reduce(*given: rules.Rule) -> Case:
    names = ", ".join(f"`{type(rule).__name__}`" for rule in given)
    return Case(f"`reduce`: {names}", lambda d: rules.reduce(given, d.window))


def _figure(draw: Callable, arguments: Callable[[Inputs], tuple]) -> Case:
    return Case(f"`{draw.__name__}`", lambda d: draw(*arguments(d)))


def _scan(d: Inputs) -> object:
    with tempfile.TemporaryDirectory() as folder:
        return rc.scan("panel", folder, jobs=1)


def _scan_command(d: Inputs) -> object:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        return command(f"scan panel --jobs 1 --out {Path(folder).name}")()


def _listened(d: Inputs) -> object:
    with listening(lambda task, done, total: None):
        return rc.regimes(d.market)


def _portfolio(d: Inputs, **options) -> object:
    return rc.portfolio(dict.fromkeys(d.panel, 1 / SYMBOLS), d.panel, **options).backtest


def _figures_of(law, x) -> object:
    return law.cdf(x), law.log_density(x), law.quantile(0.05), law.tail_mean(0.05), law.crps(x)


def _scipy_figures(d: Inputs) -> object:
    scales, x = 0.005 + np.abs(d.returns[::-1]), d.returns
    law = stats.t(5, 0, scales)
    return law.cdf(x), law.logpdf(x), law.ppf(0.05), scoringrules.crps_t(x, 5, 0, scales)


def _panel_rows(d: Inputs) -> tuple[np.ndarray, list[int]]:
    return np.tile(d.X, (SYMBOLS, 1)), [d.bars] * SYMBOLS


def _vader(d: Inputs) -> object:
    return d.news["text"].map(SentimentIntensityAnalyzer().polarity_scores)


_MODEL_PEERS = {
    "default": Peer("arch", lambda d: peers.arch_walk(d, o=1), _SCORES),
    "garch": Peer("arch", peers.arch_walk, _SCORES),
    "gjr-garch": Peer("arch", lambda d: peers.arch_walk(d, o=1), _SCORES),
    "range-egarch": Peer("arch", lambda d: peers.arch_walk(d, vol="EGARCH", o=1), _SCORES),
    "gaussian-hmm": Peer("hmmlearn", peers.hmmlearn_walk),
    "student-hmm": Peer("hmmlearn", peers.hmmlearn_walk),
    "arima": Peer("statsmodels", peers.arima_walk, "It rates nine orders at every fit."),
    "prophet": Peer("Prophet", peers.prophet_walk, f"It runs Prophet. {_SCORES}"),
    "jump": Peer("jumpmodels", peers.jump_fit),
}
_FEATURES = ["return", "volatility", "drawdown", "momentum"]
_PICKLE = "A file is versioned JSON that is checked and written atomically, and runs no code."

FILES = [
    _read(
        "`read_prices`, CSV, with `reading_of`",
        lambda file: reading.reading_of(rc.read_prices(file)),
        "prices.csv",
    ),
    _read("`read_prices`, Excel", rc.read_prices, "prices.xlsx", pd.read_excel),
    _read("`read_prices`, JSON", rc.read_prices, "prices.json", pd.read_json),
    _read("`read_prices`, Parquet", rc.read_prices, "prices.parquet", pd.read_parquet),
    _read(f"`read_symbols`, {SYMBOLS} of them", reading.read_symbols, "symbols.csv"),
    _read("`read_dated_table`", reading.read_dated_table, "implied.csv"),
    _read("`read_dated_cells`", reading.read_dated_cells, "news.csv"),
    _read("`read_cells`, of holdings", reading.read_cells, "holdings.csv", pd.read_csv),
    Case("`load_market`", lambda d: load_market(d.prices)),
    Case("`load_market` with an input", lambda d: load_market(d.prices, inputs=d.implied)),
    Case(
        "`load_market` with a companion", lambda d: load_market(d.prices, companions=d.panel["S0"])
    ),
    Case("`load_market` with events", lambda d: load_market(d.prices, events=d.events)),
    Case(
        "`load_market` with four features",
        lambda d: load_market(d.prices, features=_FEATURES).as_of(-1),
    ),
    Case(
        "`with_text`, a headline a bar",
        lambda d: with_text(d.market, d.news),
        Peer("VADER", _vader, "It runs VADER, and also gives each text to a close."),
    ),
    Case("`load_model`, of `fit`", lambda d: rc.load_model(d.saved)),
]
WORKFLOWS = [
    Case("`forecast` of 250 bars", lambda d: rc.forecast(d.market, horizon=250)),
    Case(
        "`forecast` with a price to touch",
        lambda d: rc.forecast(d.market, price=1.05 * d.closes.iloc[-1]),
    ),
    Case(
        "`forecast` with an input and events",
        lambda d: rc.forecast(d.prices, inputs=d.implied, events=d.events),
    ),
    Case("`regimes` in hindsight", lambda d: rc.regimes(d.market, hindsight=True)),
    Case("`regimes` of four features", lambda d: rc.regimes(d.prices, features=_FEATURES)),
    Case("`regimes` under rules", lambda d: rc.regimes(d.market, rules=[rules.MinStay(5)])),
    Case("`regimes` while `listening`", _listened),
    Case(
        "`Regimes.odds`, `Regimes.join`",
        lambda d: (d.analysis.regimes.odds(20), d.analysis.regimes.join(d.prices)),
    ),
    Case("`Scoreboard.table`", lambda d: replace(d.analysis.backtest.scoreboard).table),
    Case("`Scoreboard.risk`", lambda d: replace(d.analysis.backtest.scoreboard).risk),
    Case("`Scoreboard.calibration`", lambda d: replace(d.analysis.backtest.scoreboard).calibration),
    Case(
        "`Scoreboard.compare`",
        lambda d: d.analysis.backtest.scoreboard.compare("default", "last-close"),
    ),
    Case(f"`portfolio` of {SYMBOLS} holdings", lambda d: _portfolio(d, test=0)),
    Case("`portfolio`, the same with its track record", _portfolio),
    Case(f"`scan` of {SYMBOLS} symbols", _scan),
    Case("`regimecast scan`, the same", _scan_command),
    Case("`study`: `trader-mood`, which reads no bars", lambda d: rc.study("trader-mood")),
    Case("`study`: `index-regimes`", lambda d: rc.study("index-regimes", d.prices)),
    Case("`regimecast study`, the same", lambda d: command("study index-regimes prices.csv")()),
    Case(
        "`study`: `equity-map`, to 1,700 bars",
        lambda d: rc.study("equity-map", d.dated_from("2018-01-01", 1700)),
    ),
    Case(
        "`study`: `nifty-prophet`, to 1,400 bars",
        lambda d: rc.study("nifty-prophet", d.dated_from("2018-01-01", 1400)),
    ),
    Case(
        "`study`: `constrained-djia`, to 750 bars",
        lambda d: rc.study("constrained-djia", d.dated_from("2017-02-01", 750)),
    ),
]
FITS = [
    _fit("GaussianHMM"),
    _fit("StudentTHMM", peer="GaussianHMM"),
    _fit("GMMHMM", n_mix=2),
    _fit("CategoricalHMM", "symbols"),
    _fit("MultinomialHMM", "trials", n_trials=10),
    _fit("PoissonHMM", "counts"),
    _fit("VariationalGaussianHMM"),
    _fit("VariationalCategoricalHMM", "symbols"),
    Case(
        "`AutoregressiveHMM`, 2 states",
        lambda d: hmm.AutoregressiveHMM(2).fit(d.X),
        Peer("statsmodels", peers.switching_regression),
    ),
    Case("`fit` with an input", lambda d: hmm.GaussianHMM(3).fit(d.X, inputs=d.implied)),
    Case(
        "`fit` with explicit durations", lambda d: hmm.GaussianHMM(3, durations="explicit").fit(d.X)
    ),
    Case("`fit_transform`", lambda d: hmm.GaussianHMM(3).fit_transform(d.X)),
    Case("`partial_fit`", lambda d: copy.deepcopy(d.gaussian).partial_fit(d.X)),
    Case(
        "`select_model`, 2 to 4 states",
        lambda d: hmm.select_model(hmm.GaussianHMM(), d.X, n_components=[2, 3, 4]),
        Peer(
            "hmmlearn",
            lambda d: [
                peers.hmmlearn_fit("GaussianHMM", d.X, states=n).bic(d.X) for n in (2, 3, 4)
            ],
            _STARTS,
        ),
    ),
    Case("`choose_model`", lambda d: hmm.choose_model([d.gaussian] * 2, d.X)),
    Case(
        f"`fit_panel`, {SYMBOLS} sequences",
        lambda d: rc.fit_panel(hmm.GaussianHMM(3), *_panel_rows(d), jobs=1),
        Peer("hmmlearn", lambda d: peers.hmmlearn_fit("GaussianHMM", *_panel_rows(d)), _STARTS),
    ),
]
METHODS = [
    _methods("gaussian", "X", "score", "aic", "bic", peer=True),
    _methods("gaussian", "X", "decode", "predict", peer=True),
    _methods("gaussian", "X", "predict_proba", "score_samples", peer=True),
    _methods("gaussian", "bars", "sample", peer=True),
    _methods("gaussian", "X", "filter_proba", "advance", "transform"),
    _methods("gaussian", "X", "score_rows", "log_densities", "criteria", "hqc"),
    _methods("gaussian", "X", "pseudo_residuals", "calibration"),
    _methods("gaussian", "X", "sample_posterior"),
    _methods("gaussian", "X", "standard_errors"),
    _methods("gaussian", "X", "remaining_stay"),
    _methods("driven", "implied", "transition_matrices"),
    Case("`forecast`, 20 steps", lambda d: d.gaussian.forecast(d.X, 20)),
    Case(
        "`simulate` and `states_ahead`, 20 steps and a path a row",
        lambda d: (
            d.gaussian.simulate(d.state, 20, d.bars, d.rng),
            d.gaussian.states_ahead(d.state, 20),
        ),
    ),
    Case(
        "`get_stationary_distribution`",
        lambda d: d.gaussian.get_stationary_distribution(),
        Peer(
            "hmmlearn",
            lambda d: d.hmmlearn.get_stationary_distribution(),
            "It checks that there is one long run, and keeps rare switches exact.",
        ),
    ),
    Case(
        "`expected_stays`, `chain`, `validate`, `get_feature_names_out`",
        lambda d: [
            getattr(d.gaussian, name)()
            for name in ("expected_stays", "chain", "validate", "get_feature_names_out")
        ],
    ),
    Case(
        "`save`, by `to_document`",
        lambda d: d.gaussian.save("gaussian.json"),
        Peer(
            "pickle",
            lambda d: Path("gaussian.pickle").write_bytes(pickle.dumps(d.hmmlearn)),
            _PICKLE,
        ),
    ),
    Case(
        "`load_model`, by `from_document`",
        lambda d: d.gaussian and rc.load_model("gaussian.json"),
        Peer(
            "pickle",
            lambda d: d.hmmlearn and pickle.loads(Path("gaussian.pickle").read_bytes()),
            _PICKLE,
        ),
    ),
]
LADDER = [
    Case(
        "`fit_ladder`, which gives a `LadderHMM`",
        lambda d: fit_ladder(d.returns),
        Peer(
            "arch",
            lambda d: peers.arch_model(d.X, o=1, dist="t").fit(disp="off"),
            "It has a hidden state, and more parameters.",
        ),
    ),
    _methods("ladder", "returns", "filter", "advance", "filter_proba", "score"),
    _methods("ladder", "returns", "predict_proba", "decode"),
    Case(
        "`distribution`, `forecast`, 20 steps and a path a row",
        lambda d: (d.ladder.distribution(d.rung), d.ladder.forecast(d.rung, [20], d.bars, d.rng)),
    ),
    Case(
        "`simulate`, `draw_paths`, the same",
        lambda d: [
            draw(d.rung, 20, d.bars, d.rng) for draw in (d.ladder.simulate, d.ladder.draw_paths)
        ],
    ),
    Case(
        "`to_document`, `from_document`",
        lambda d: LadderHMM.from_document(d.ladder.to_document(d.rung)),
    ),
]
RULES = [
    Case(
        "`read_rules`, a rule in 60 bars",
        lambda d: rules.read_rules("rules.toml"),
        Peer(
            "tomllib",
            lambda d: tomllib.loads(Path("rules.toml").read_text()),
            "It runs tomllib, and checks each rule.",
        ),
    ),
    _reduce(
        rules.Never("e", on="2015-02-03"),
        rules.Only("a", on="2015-01-05"),
        rules.Sentiment("positive", "b"),
    ),
    _reduce(rules.NearObserved(2), rules.Emits("a", [0, 1]), rules.Support(1)),
    _reduce(
        rules.MaxJump(1), rules.NoMove("a", "b"), rules.Relate("2015-01-05", "lower", "2015-06-01")
    ),
    _reduce(rules.MinStay(3), rules.MaxStay(50)),
    _reduce(rules.MaxSwitches(20)),
    Case(
        "`reduce`: `Allowed`",
        lambda d: rules.reduce([rules.Allowed(d.probabilities > 0.1)], d.window),
    ),
    Case("`follow`", lambda d: rules.follow(d.probabilities, [rules.MinStay(3)], d.window)),
    Case("`ConstrainedHMM`: `fit`", lambda d: copy.copy(d.constrained).fit(d.X)),
    _methods("constrained", "X", "inference", "score", "decode", "predict"),
    _methods("constrained", "X", "predict_proba", "filter_proba"),
    Case("`ac3`, a variable in 10 bars", lambda d: ac3(d.problem)),
    Case(
        "`solve`, the same",
        lambda d: solve(d.problem),
        Peer(
            "python-constraint",
            peers.solve_constraints,
            "It seeks every value that some solution uses, and the peer one solution.",
        ),
    ),
]
DISTRIBUTIONS = [
    Case(
        "`Mixture` of `StudentT`, a forecast a row",
        lambda d: _figures_of(d.mixture, d.returns),
        Peer("SciPy, scoringrules", _scipy_figures),
    ),
    Case(
        "`Mixture` of `SkewedT`, the same",
        lambda d: _figures_of(Mixture(1, 0, d.probabilities[:, :1], SkewedT(5, -0.1)), d.returns),
    ),
    Case(
        "`Mixture` of five `Normal` parts, the same",
        lambda d: _figures_of(
            Mixture(d.probabilities, 0, np.arange(1, 6) / 200, Normal()), d.returns
        ),
    ),
    Case("`Simulated`, a draw a row", lambda d: _figures_of(Simulated(d.returns), 0.01)),
    Case(
        "`Pooled`, of two such",
        lambda d: _figures_of(
            Pooled([0.5, 0.5], [Simulated(d.returns), Simulated(-d.returns)]), 0.01
        ),
    ),
]
REPORTS = [
    _figure(figures.price_by_regime, lambda d: (d.closes, d.analysis.regimes.table)),
    _figure(figures.regime_probabilities, lambda d: (d.analysis.regimes.table,)),
    _figure(figures.fan_chart, lambda d: (d.closes, d.analysis.forecast.table)),
    _figure(figures.forecast_against_actual, lambda d: (d.analysis.backtest.ledger,)),
    _figure(figures.returns_against_range, lambda d: (d.analysis.backtest.ledger, "default")),
    _figure(figures.calibration, lambda d: (d.analysis.backtest.scoreboard.calibration,)),
    _figure(figures.equity_curves, lambda d: (d.analysis.allocation.accounts.equity,)),
    Case("`Result.plot`, of `analyze`", lambda d: d.analysis.plot()),
    *(
        Case(
            f"`{page.__name__}`, saved",
            lambda d, page=page, part=part: page(getattr(d.analysis, part, d.analysis)).save(
                "page.html"
            ),
            Peer(
                "Plotly",
                lambda d: Figure(Scatter(x=d.dates, y=d.closes)).write_html("page.html"),
                "Plotly writes one chart, and a page has many, with tables.",
            ),
        )
        for page, part in (
            (pages.analysis_page, ""),
            (pages.backtest_page, "backtest"),
            (pages.allocation_page, "allocation"),
        )
    ),
]
CASES = {
    "Files and evidence": FILES,
    "Workflows and studies": WORKFLOWS,
    "Named models, in a default backtest": [_model(name) for name in MODELS],
    "Default fits of 3 states": FITS,
    "Methods of an estimator": METHODS,
    "The ladder on arrays": LADDER,
    "Rules": RULES,
    "Distributions: cdf, density, quantile, tail mean and CRPS": DISTRIBUTIONS,
    "Figures and pages": REPORTS,
}
