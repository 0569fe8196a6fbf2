from autograms_sheet.understanding import reader


def test_a_condition_is_scored_once_for_a_message(monkeypatch):
    run, scored = reader._run, []
    monkeypatch.setattr(reader, "_run", lambda *given: scored.append(given[-1]) or run(*given))
    exchange = "What do you need?", "my teapot has still not come"
    refund, late = reader.fits(*exchange, ["wants a refund", "says that it is late"])
    assert late > refund
    assert reader.fits(*exchange, ["says that it is late", "says hello"])[0] == late
    assert scored == [["wants a refund", "says that it is late"], ["says hello"]]
