import pytest
from pandas.testing import assert_frame_equal

from regimecast import RegimecastError, fit, scan, update
from regimecast.documents import read_document
from regimecast.workflows.daily import storage
from tests.cli.running import invoke
from tests.synthetic import price_bars

BARS, OTHER, THIRD = (price_bars(135, seed) for seed in range(3))
LEVEL = OTHER["close"].rename("level")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def test_a_companion_under_a_new_name_continues_the_one_that_is_not_named(path):
    fit(BARS[:130], path, companions={"a": OTHER[:130], "b": THIRD[:130]})
    later = update(path, BARS, companions={"b": THIRD, "new": OTHER}, closes_no_later=["new"])
    fresh = fit(BARS, companions={"a": OTHER, "b": THIRD}, closes_no_later=["a"])
    assert_frame_equal(later.forecast, fresh.forecast)


def test_a_feature_under_a_new_name_continues_the_one_with_its_values(path):
    fit(BARS[:130], path, features=LEVEL[:130])
    later = update(path, BARS, features=LEVEL[125:].rename("new"))
    assert later.current == fit(BARS, features=LEVEL).current


@pytest.mark.parametrize(
    ("saved", "given"), [("volatility", "return"), (LEVEL, THIRD["close"]), (LEVEL, "return")]
)
def test_another_feature_is_not_taken_for_the_stored_one(path, saved, given):
    fit(BARS[:130], path, features=saved)
    with pytest.raises(RegimecastError, match="the model was saved with"):
        update(path, BARS, features=given)


def test_inputs_on_another_clock_are_refused(path):
    fit(BARS[:130], path, inputs=LEVEL)
    with pytest.raises(RegimecastError, match="time zone"):
        update(path, BARS, inputs=LEVEL.tz_localize("UTC"))


def test_how_evidence_was_read_is_neither_stored_nor_a_change(tmp_path):
    OTHER.to_csv(tmp_path / "secret.csv")
    inputs = LEVEL.to_frame()
    inputs.attrs["connection"] = object()
    evidence = {"inputs": inputs, "companions": {"other": tmp_path / "secret.csv"}}
    runs = [scan({"a": BARS}, tmp_path / "out", jobs=1, **evidence) for _ in range(2)]
    assert [each.reused for each in runs] == [0, 1]
    assert "secret" not in (tmp_path / "out/models/a.json").read_text()


@pytest.mark.parametrize("keyword", ["companions", "features"])
@pytest.mark.parametrize("wrap", [str, lambda file: [file], lambda file: {"other": file}])
def test_the_model_is_never_saved_over_its_evidence(path, keyword, wrap):
    OTHER.to_csv(path)
    with pytest.raises(RegimecastError, match="an input of this run"):
        fit(BARS, path, **{keyword: wrap(path)})


def test_the_command_never_saves_over_a_file_that_a_setting_names(path):
    path.write_text("rules")
    outcome = invoke("fit", "--model", f"constrained:rules={path}", "--out", str(path))
    assert (outcome.status, path.read_text()) == (2, "rules")
    assert "an input of this run" in outcome.err


@pytest.mark.parametrize("saved_as", ["vix", "Close"])
def test_a_lone_input_has_its_file_s_name_and_keeps_it_through_a_new_download(saved_as, tmp_path):
    closes = OTHER[["close"]].set_axis(["Close"], axis=1)
    closes[:-5].to_csv(first := tmp_path / "vix.csv")
    closes[-20:].to_csv(second := tmp_path / "vix (1).csv")
    inputs = first if saved_as == "vix" else closes[:-5]
    fit(BARS[:-5], path := tmp_path / "m.json", inputs=inputs, closes_no_later="Close")
    update(path, BARS, inputs=second, closes_no_later="Close")
    kept = storage.to_snapshot(read_document(path), path).evidence
    assert list(kept["inputs"]) == kept["closes_no_later"] == [saved_as]
    assert kept["inputs"][saved_as].tolist() == pytest.approx(closes["Close"].tolist())
