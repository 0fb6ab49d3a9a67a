import pandas as pd
import pytest

from regimecast import RegimecastWarning
from regimecast.workflows.own_tables import read_labels

DAYS = pd.bdate_range("2015-01-01", "2017-12-29")


def test_monthly_labels_count_from_their_ends_although_daily_ones_follow():
    months = pd.date_range("2015-01-01", "2016-06-01", freq="MS")
    monthly = pd.Series(months.strftime("%b"), months)
    daily = pd.Series("daily", DAYS[DAYS >= "2016-07-01"])
    with pytest.warns(RegimecastWarning, match="start of each period"):
        labels = read_labels(pd.concat([monthly, daily]).rename("regime"), DAYS).labels
    assert (
        set(labels["2015-06-01":"2015-06-29"]) == set(labels["2016-06-01":"2016-06-29"]) == {"May"}
    )
    assert set(labels["2016-07-05":]) == {"daily"}
