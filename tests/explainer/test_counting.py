from explainer.counting import counted


def test_slow_work_shows_progress_and_quick_work_does_not(capsys, monkeypatch):
    assert list(counted("abc", "Reading")) == ["a", "b", "c"]
    assert capsys.readouterr().err == ""
    seconds = iter(range(100))
    monkeypatch.setattr("explainer.counting.time", type("Clock", (), {"monotonic": lambda: next(seconds)}))
    assert len(list(counted(range(10), "Reading"))) == 10
    assert capsys.readouterr().err.splitlines() == [f"Reading: {done} of 10" for done in (1, 3, 7)]
