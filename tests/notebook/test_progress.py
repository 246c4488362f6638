"""The progress bar of a long launch."""

from unittest.mock import Mock

from mmalab.notebook import progress


def test_only_a_long_launch_shows_progress(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(progress, "display", display := Mock())
    bar = progress.ProgressBar()
    for now[0], done in [(0, 1), (0.5, 4), (100, 1), (100.5, 2)]:  # a quick launch, and much later another
        bar(done, 4)
    assert not display.called
    now[0] = 102
    bar(3, 4)
    assert (display.call_count, bar.bar.value) == (1, 0.75)
    bar(4, 4)
    assert bar.bar is None
