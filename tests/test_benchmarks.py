from benchmarks import calls


def test_every_public_name_is_timed():
    assert calls.untimed() == []


def test_a_name_without_a_case_is_found(monkeypatch):
    others = [case for case in calls.CASES["Rules"] if "`follow`" not in case.label]
    monkeypatch.setitem(calls.CASES, "Rules", others)
    assert calls.untimed() == ["follow"]
