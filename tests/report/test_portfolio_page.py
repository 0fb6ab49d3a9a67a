from regimecast import portfolio
from regimecast.report.portfolio import answers, portfolio_page
from tests.synthetic import price_bars


def test_a_record_too_short_to_judge_is_not_said_to_have_passed():
    prices = {"A": price_bars(200, seed=2), "B": price_bars(200, seed=1)}
    result = portfolio({"A": 0.6, "B": 0.4}, prices, horizon=1, test=30)
    row = result.backtest.scoreboard.risk.query("model == 'default' and level == 0.99").iloc[0]
    assert (row["traffic_light"], row["verdict"]) == ("green", "Too few outcomes to judge.")
    assert "Passed" not in portfolio_page(result).html()
    (record,) = (each for each in answers(result) if each.question == "Track record")
    assert record.text.count("Too few outcomes") == 1
