"""Results in plain words. The terminal and the pages say the same things."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from regimecast.market.findings import Finding, Findings
from regimecast.report.formats import moment
from regimecast.workflows.check import Checked
from regimecast.workflows.result import Result

if TYPE_CHECKING:  # `regimecast check` speaks through this module, and must not load the models
    from regimecast.workflows.allocate import Allocation
    from regimecast.workflows.backtest import Backtest
    from regimecast.workflows.compare import Comparison
    from regimecast.workflows.regimes import Regimes

_DATES_NAMED = 3
_HORIZONS_SHOWN = 4


def counted(number: int, noun: str = "bar") -> str:
    """Return a count with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def bars(number: int, result: Result) -> str:
    """Return a count of a result's bars by their own name, such as "21 trading days"."""
    if length := re.fullmatch(r"([\d.]+)-(\w+) bar", result.underlying.bar):
        return f"{counted(number)} of {length[1]} {length[2]}{'s' * (length[1] != '1')}"
    return counted(number, result.underlying.bar)


def joined_by_and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def span(data: Checked) -> str:
    return f"{bars(data.bars, data)}, {moment(data.first)} to {moment(data.last)}"


def hindsight_note(regimes: "Regimes") -> str:
    return "In hindsight: every row has seen the bars that came after it." * regimes.hindsight


def data_facts(data: Checked) -> dict[str, str]:
    """Say how a source was read."""
    reading = data.reading
    facts = {
        "Source": PurePath(reading.source).name,
        "Symbol": reading.symbol,
        **{name.capitalize(): text for name, text in reading.layout.items()},
        "Columns": ", ".join(f'{ours} from "{theirs}"' for ours, theirs in reading.columns.items()),
        "Prices": "scaled by the adjusted close" if reading.adjusted else "as quoted",
        "Left out": ", ".join(
            f"{counted(n, 'row')} ({why})" for why, n in reading.left_out.items()
        ),
        "Bars": f"{data.bars:,} {data.spacing} bars, {moment(data.first)} to {moment(data.last)} "
        f"({data.bars_per_year:,.0f} a year)",
        "Next dates": data.calendar,
    }
    return {label: text for label, text in facts.items() if text}


def finding_facts(findings: Findings) -> dict[str, str]:
    """Say what each check did, and where."""
    facts = {finding.check.label: _finding(finding) for finding in findings.items}
    return facts or {"Data checks": "Nothing suspect."}


def backtest_terms(backtest: "Backtest") -> str:
    targets, schedule = backtest.ledger["target"], backtest.schedule
    return (
        f"Each of the last {bars(schedule.test, backtest)}, {moment(targets.min())} to "
        f"{moment(targets.max())}, was forecast from earlier prices only, "
        + (
            f"with a refit every {bars(schedule.refit, backtest)}."
            if schedule.refit
            else "by models that were fitted again from time to time."
        )
    )


def main_horizons(backtest: "Backtest") -> tuple[int, ...]:
    """Return the horizons to show a reader: all of a few, or the first and last of many."""
    horizons = backtest.schedule.horizons
    return horizons if len(horizons) <= _HORIZONS_SHOWN else (horizons[0], horizons[-1])


def allocation_terms(allocation: "Allocation") -> str:
    terms, dates = allocation.terms, allocation.accounts.equity.index
    aim = terms.target_volatility
    target = "the market's own volatility so far" if aim is None else f"{aim:.1%} a year"
    source = allocation.regime_model
    whose = "your table" if source is None else f"the {source} model"
    rules = {
        "regime-alert": f"holds cash while the alert of {whose} is on",
        "volatility-target": f"sizes its position, up to {terms.leverage:.0%}, so that the "
        f"{allocation.model} model's forecast of risk meets {target}",
        "regime-weights": f"holds your weights for each regime of {whose}",
        "average-mix": "holds the mean of those weights so far, whatever the regime",
        "own-positions": "holds the shares in your table",
    }
    said = [f"The {rule} rule {rules[rule]}." for rule in allocation.performance.index[1:]]
    return (
        f"{' '.join(said)} From {moment(dates[0])} to {moment(dates[-1])} "
        f"each trades one {allocation.underlying.bar} late "
        f"at a cost of {terms.cost / 100:g}%, and cash earns {terms.cash_rate:.1%}."
    )


def comparison_terms(comparison: "Comparison") -> str:
    dates, bears = comparison.labels.index, len(comparison.bear_markets)
    return (
        f"Labels as they were known on each of {bars(len(dates), comparison)}, from "
        f"{moment(dates[0])} to {moment(dates[-1])}. That time had "
        f"{counted(bears, 'bear market') if bears else 'no bear market'}: a fall of 20% or more, "
        "dated in hindsight from its peak to its trough. A warning is the label stress or bear."
    )


def allocation_lead(allocation: "Allocation") -> str:
    rules = allocation.performance.iloc[1:]
    if winners := list(rules.index[rules["sharpe_gain_low"] > 0]):
        names = joined_by_and(winners)
        return f"For the risk taken, {names} beat buying and holding by more than luck."
    return "For the risk taken, no rule beat buying and holding by more than luck."


def allocation_verdicts(allocation: "Allocation") -> dict[str, str]:
    """Say of each rule whether it beat buy-and-hold by more than luck."""
    (_, held), *rules = allocation.performance.to_dict("index").items()
    return {
        str(rule): f"{_sharpe_standing(row)}. Its worst fall was {row['max_drawdown']:.0%}, "
        f"against {held['max_drawdown']:.0%}."
        for rule, row in rules
    }


def _sharpe_standing(row: Any) -> str:
    if row["sharpe_gain_low"] > 0:
        return "More return for its risk than buy-and-hold"
    if row["sharpe_gain_high"] < 0:
        return "Less return for its risk than buy-and-hold"
    return "Return for its risk not distinguishable from buy-and-hold"


def _finding(finding: Finding) -> str:
    dates = finding.dates
    if len(dates) > _DATES_NAMED:
        where = f", from {moment(dates[0])} to {moment(dates[-1])}"
    else:
        where = f": {', '.join(map(moment, dates))}" if len(dates) else ""
    return f"{finding.done.capitalize()}{where}. {finding.detail}".strip()
