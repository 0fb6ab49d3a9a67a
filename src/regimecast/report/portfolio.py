"""The answers, tables and page of a portfolio."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regimecast.evaluation.risk import risk_columns
from regimecast.evaluation.verdicts import NO_FAULT
from regimecast.forecasters.names import DEFAULT
from regimecast.report import charts, tables, theme, wording
from regimecast.report.answers import odds_against, run_answer, standings, state_sentence
from regimecast.report.clock import clock_note, on_market_clock
from regimecast.report.drawing import Drawing
from regimecast.report.evidence import event_answers, evidence_note
from regimecast.report.formats import loss, moment
from regimecast.report.page import (
    Answer,
    Answers,
    Block,
    Chart,
    Columns,
    Details,
    Facts,
    Page,
    Section,
    Table,
)
from regimecast.report.pages import fan_chart, range_chart
from regimecast.report.terms import meanings
from regimecast.report.wording import bars, counted

if TYPE_CHECKING:
    from regimecast.workflows.backtest import Backtest
    from regimecast.workflows.portfolio import Portfolio

_RIVALS = {
    "historical-simulation": "replaying past moves",
    "riskmetrics": "a moving average of risk",
    "dcc-garch": "the standard risk model",
}
_GRADES = {"green": "Passed", "yellow": "In doubt on", "red": "Failed"}
_LARGEST_SHOWN = 12
_NAMES_DOWN = {"type": "category", "autorange": "reversed", "showgrid": False}


def portfolio_page(result: "Portfolio", title: str = "Portfolio risk") -> Page:
    """Return the report."""
    result = shown(result)
    steps, backtest = result.forecast.table, result.backtest
    fan = fan_chart(result, steps, what="value")
    note = "A holding whose green bar is the longer brings more risk than its size suggests."
    shares = Chart(contribution_bars(result), "Share of the risk, beside the weight", note)
    sections = [
        Section("", [Answers(answers(result), _lead(result))]),
        Section("Losses", [fan, _ranges(result), _losses(result)]),
        Section("Holdings", [shares, replace(_contributions(result), sortable=True)]),
        Section("Stress", [*_stress_blocks(result), _replays(result)]),
        Section("Track record", _record_blocks(backtest) if backtest else ["None was made."]),
        Section("Data", [*notes(result), Facts(wording.finding_facts(result.findings))]),
    ]
    return Page(title, subtitle(result), sections)


def portfolio_summary(result: "Portfolio") -> Page:
    """Return what a notebook shows, which is what the terminal does."""
    result = shown(result)
    blocks: list[Block] = [
        Answers(answers(result), _lead(result)),
        *main_tables(result),
        " ".join(notes(result)),
    ]
    return Page("Portfolio risk", subtitle(result), [Section("", blocks)])


def shown(result: "Portfolio") -> "Portfolio":
    """Return the result in the market's own clock, with its track record made first."""
    _ = result.backtest
    return on_market_clock(result)


def notes(result: "Portfolio") -> list[str]:
    return [
        *result.notes,
        *filter(None, [evidence_note(result.forecast.evidence), clock_note(result)]),
    ]


def subtitle(result: "Portfolio") -> str:
    return (
        f"{counted(len(result.contributions), 'holding')} and {result.cash_weight:z.1%} in cash, "
        f"valued at {_money(result.value)} on {moment(result.forecast.origin)}."
    )


def answers(result: "Portfolio") -> list[Answer]:
    """Return the regime, the loss, where it comes from, the loss in stress, and the record."""
    known = result.regimes
    found = [
        known and run_answer(known, known.current, known.names, known.model),
        _downside(result),
        *event_answers(result.forecast.table),
        _largest_risk(result),
        _in_stress(result),
        result.backtest and _record(result.backtest),
    ]
    return [answer for answer in found if answer]


def main_tables(result: "Portfolio") -> list[Table]:
    """Return the tables that the terminal shows."""
    today = [_ranges(result), _losses(result), _contributions(result, _LARGEST_SHOWN)]
    record = [_rivals(result.backtest)] if result.backtest else []
    return [*today, _replays(result), *record]


def contribution_bars(result: "Portfolio") -> Drawing:
    """Draw the holdings that matter most to the risk, each beside its weight."""
    rows = _largest(result, 2 * _LARGEST_SHOWN)
    common = {"type": "bar", "orientation": "h", "y": list(map(theme.label, rows["symbol"]))}
    traces = [
        common | {"x": rows[column].to_numpy(), "name": name, "marker": {"color": colour}}
        for column, name, colour in (
            ("weight", "weight", theme.BASELINE),
            ("share", "share of the risk", theme.FORECAST),
        )
    ]
    axes = {"xaxis": {"tickformat": ".1~%"}, "yaxis": _NAMES_DOWN, "hovermode": "y unified"}
    return Drawing(traces, theme.layout(90 + 30 * len(rows), **axes))


def _lead(result: "Portfolio") -> str:
    last = result.forecast.table.iloc[-1]
    state = state_sentence(result.regimes.current, "portfolio") if result.regimes else ""
    return (
        f"{state} After {bars(last['horizon'], result)}, there are 9 chances in 10 that it is "
        f"worth between {_money(last['low_90'])} and {_money(last['high_90'])}."
    ).strip()


def _downside(result: "Portfolio") -> Answer:
    first, last = _at_highest_level(result).iloc[[0, -1]].to_dict("records")
    detail = f"That is for the next {result.underlying.bar}."
    if first["es"] > 0:
        detail += f" Such a loss would average {_loss(first, 'es')}."
    if last["horizon"] > 1:
        detail += (
            f" Over {bars(last['horizon'], result)} the two figures are {_loss(last, 'var')} and "
            f"{_loss(last, 'es')}."
        )
    aside = f"They are the {_level(first['level'])} value at risk and expected shortfall."
    return Answer("Downside", _rare_loss(first, "var"), detail, aside=aside)


def _rare_loss(row: dict[Hashable, Any], name: str) -> str:
    if row[name] <= 0:
        return f"No loss expected at the 1-in-{_one_in(row)} level"
    return f"1 chance in {_one_in(row)} of losing {_loss(row, name)} or more"


def _one_in(row: Any) -> str:
    return f"{1 / (1 - row['level']):,.1f}".removesuffix(".0")


def _largest_risk(result: "Portfolio") -> Answer:
    top, horizon = result.contributions.nlargest(1, "share").iloc[0], len(result.forecast.table)
    detail = (
        f"That is its part of the worst losses over {bars(horizon, result)}. "
        f"It makes up {top['weight']:.1%} of the portfolio."
    )
    return Answer("Largest risk", f"{top['symbol']}, {top['share']:.0%}", detail)


def _in_stress(result: "Portfolio") -> Answer:
    first = _at_highest_level(result).to_dict("records")[0]
    if np.isnan(first["stress_var"]):
        return Answer("In stress", "Not known", "The history holds too little stress to tell.")
    detail = f"That would be the 1-in-{_one_in(first)} loss if stress came now."
    if first["stress_var"] == first["var"]:
        detail = "The risk is already as high as it has typically been in stress."
    return Answer("In stress", _loss(first, "stress_var"), detail, aside=_correlation_shift(result))


def _correlation_shift(result: "Portfolio") -> str:
    if result.stress_correlations is None:
        return ""
    pairs = np.triu(result.stress_correlations.notna(), 1)
    if not pairs.any():
        return ""
    now, then = (
        x.to_numpy()[pairs].mean() for x in (result.correlations, result.stress_correlations)
    )
    return (
        f"The holdings' mean correlation is {now:.2f} now, and was {then:.2f} in stress. "
        "At 1 they would move as one."
    )


def _record(backtest: "Backtest") -> Answer:
    board = backtest.scoreboard
    risks = board.risk[(board.risk["model"] == DEFAULT) & (board.risk["horizon"] == 1)]
    if risks.empty or pd.isna(risks["traffic_light"].iloc[-1]):
        return Answer("Track record", "Not known", "Too few forecasts could be scored.")
    risk, groups = risks.iloc[-1], standings(backtest, 1, _RIVALS, "log_score")
    detail = (
        f"Over {bars(risk['n'], backtest)}, the 1-in-{_one_in(risk)} loss was exceeded "
        f"{counted(risk['breaches'], 'time')}, where {risk['expected_breaches']:,.1f} were "
        "expected."
    )
    fault = risk["verdict"].partition(": breaches numbered")[0].rstrip(".")
    aside = f"That count is in Basel's {risk['traffic_light']} zone."
    aside += f" Its odds for the next close were {odds_against(groups)}." if groups else ""
    headline = f"{_GRADES[risk['traffic_light']]} the bank regulators' test"
    # The green zone only caps the breaches, so it must not hide another fault or a short test.
    if risk["traffic_light"] == "green" and not risk["verdict"].startswith(NO_FAULT):
        headline, _, fault = fault.partition(": ")
    detail += f" {fault[0].upper()}{fault[1:]}." if fault else ""
    return Answer("Track record", headline, detail, aside=aside)


def _ranges(result: "Portfolio") -> Table:
    columns: Columns = {
        **tables.steps_ahead(result),
        "date": ("Date", None),
        "low_90": ("90% low", _amounts(result)),
        "high_90": ("90% high", _amounts(result)),
        "fall": ("Change, low", "+z.2%"),
        "rise": ("Change, high", "+z.2%"),
    }
    steps = tables.chosen_steps(result.forecast.table, in_full=1)
    steps = steps.assign(fall=np.expm1(steps["q05"]), rise=np.expm1(steps["q95"]))
    return Table.of(steps, columns, "Range of the value")


def _losses(result: "Portfolio") -> Table:
    columns: Columns = {
        **tables.steps_ahead(result),
        "level": ("Level", _level),
        "var": ("VaR", loss),
        "var_money": ("VaR, money", _amounts(result)),
        "es": ("ES", loss),
        "es_money": ("ES, money", _amounts(result)),
        "stress_var": ("VaR in stress", loss),
        "stress_es": ("ES in stress", loss),
    }
    note = "In stress, both are stretched to the volatility that followed that label in the past."
    return Table.of(tables.chosen_steps(result.losses, in_full=1), columns, "Losses", note)


def _contributions(result: "Portfolio", most: int | None = None) -> Table:
    level, horizon = result.forecast.levels[-1], len(result.forecast.table)
    columns: Columns = {
        "symbol": ("Symbol", None),
        "weight": ("Weight", "z.1%"),
        "value": ("Value", _amounts(result)),
        "annual_volatility": ("Volatility a year", ".1%"),
        "share": ("Share", "z.1%"),
        f"{risk_columns(level)[1]}_money": (f"ES {_level(level)}", _amounts(result)),
    }
    rows, title = (
        _largest(result, most),
        f"Parts of the expected shortfall over {bars(horizon, result)}",
    )
    if len(rows) < len(result.contributions):
        title += f": the largest {len(rows)}"
    return Table.of(rows, columns, title, "A negative share offsets the others' losses.")


def _replays(result: "Portfolio") -> Table:
    columns: Columns = {
        "stretch": ("Stretch", lambda name: name.replace("bar", result.underlying.bar)),
        "start": ("From", None),
        "end": ("To", None),
        "loss": ("Loss", "z.1%"),
        "loss_money": ("In money", _amounts(result)),
        "priced": ("Priced", ".0%"),
    }
    note = (
        "Priced is the share of the portfolio with prices then. The others stand in for the rest."
    )
    return Table.of(result.replays, columns, "Today's holdings in their worst stretches", note)


def _stress_blocks(result: "Portfolio") -> list[Block]:
    blocks: list[Block] = []
    if result.regimes:
        shaded = charts.price_by_regime(result.underlying.closes, result.regimes.table)
        blocks.append(Chart(shaded, "Value of today's weights, by the regime as known then"))
    names = _largest(result, _LARGEST_SHOWN).index
    for when, table in (("now", result.correlations), ("in stress", result.stress_correlations)):
        if table is not None and len(names) > 1:
            blocks.append(
                Chart(
                    _heat_map(table.loc[names, names]),
                    f"Correlations {when}",
                    *meanings(["Correlation"]),
                )
            )
    return blocks


def _heat_map(table: pd.DataFrame) -> Drawing:
    names = list(map(theme.label, table.index))
    scale = [[0, theme.SERIES[1]], [0.5, "white"], [1, theme.FORECAST]]
    cells = {"x": names, "y": names, "z": table.to_numpy().round(2), "zmin": -1, "zmax": 1}
    look = {"colorscale": scale, "showscale": False, "texttemplate": "%{z:.2f}", "name": ""}
    axes = {"xaxis": {"type": "category"}, "yaxis": _NAMES_DOWN, "hovermode": "closest"}
    return Drawing(
        [{"type": "heatmap", **cells, **look}], theme.layout(90 + 28 * len(names), **axes)
    )


def _record_blocks(backtest: "Backtest") -> list[Block]:
    tests = [
        replace(
            tables.risk_tests(backtest.scoreboard, h),
            title=f"Value at risk, {bars(h, backtest)} ahead",
        )
        for h in backtest.schedule.horizons
    ]
    return [
        wording.backtest_terms(backtest),
        _rivals(backtest),
        range_chart(backtest, 1),
        Details("All the tests", tests),
    ]


def _rivals(backtest: "Backtest") -> Table:
    board = backtest.scoreboard
    highest = board.risk[board.risk["level"] == board.risk["level"].max()]
    rows = board.table.merge(highest, on=["model", "horizon"])
    # Where under one breach is expected, a right forecast is often yellow.
    zones = rows["traffic_light"]
    rows["traffic_light"] = zones.where((rows["expected_breaches"] >= 1) | (zones == "red"))
    columns: Columns = {
        "model": ("Model", None),
        **tables.steps_ahead(backtest),
        "log_score": ("Log score", ".3f"),
        "coverage_90": ("In 90% range", ".1%"),
        "breaches": ("Breaches", ",.0f"),
        "expected_breaches": ("Expected", ",.1f"),
        "traffic_light": ("Zone", None),
    }
    title = f"Track record, with breaches of the {_level(max(board.levels))} VaR"
    return Table.of(rows, columns, title)


def _largest(result: "Portfolio", most: int | None) -> pd.DataFrame:
    return result.contributions.sort_values("share", key=np.abs, ascending=False).iloc[:most]


def _at_highest_level(result: "Portfolio") -> pd.DataFrame:
    return result.losses[result.losses["level"] == result.forecast.levels[-1]]


def _loss(row: dict[Hashable, Any], name: str) -> str:
    return loss(row[name]) + (f" ({_money(row[f'{name}_money'])})" if row[name] > 0 else "")


def _level(level: float) -> str:
    return f"{100 * level:g}%"


def _money(amount: float) -> str:
    return f"{amount:z,.{0 if abs(amount) >= 1000 else 2}f}"


def _amounts(result: "Portfolio") -> str:
    """Return one format for a column of money, so that its digits line up."""
    return "z,.0f" if abs(result.value) >= 10_000 else "z,.2f"
