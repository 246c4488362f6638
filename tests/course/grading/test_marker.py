"""Which verdicts a class shares."""

import pytest

from mmalab.course.grading.marker import Marker
from mmalab.course.sandbox.limits import DEFAULT_LIMITS
from mmalab.course.sandbox.workers import JobStopped, Reply
from tests.support.desk import tiny_lesson


def marker_whose_judge_says(results, folder, monkeypatch):
    marker, replies = Marker(tiny_lesson(), folder, 0, DEFAULT_LIMITS, None), iter(results)
    marker.solution_seconds = {"tiny.lane": 0, "tiny.group": 0}

    def ask(*job):
        if (result := next(replies)) in ("timeout", "crashed"):
            raise JobStopped(result, "")
        return Reply([result, ""], 0.0)

    monkeypatch.setattr(marker, "_ask_judge", ask)
    return marker


def test_only_the_same_answer_to_the_same_exercise_shares_a_verdict(tmp_path, monkeypatch):
    marker = marker_whose_judge_says(["passed", "failed", "blank"], tmp_path, monkeypatch)
    answers = [("tiny.lane", "1"), ("tiny.lane", "\ud800"), ("tiny.group", "1")]
    assert [marker.judge(*answer).result for answer in 2 * answers] == 2 * ["passed", "failed", "blank"]


@pytest.mark.parametrize("trouble", ["timeout", "crashed", "error"])
def test_trouble_in_the_judge_does_not_pass_to_the_next_student(trouble, tmp_path, monkeypatch):
    marker = marker_whose_judge_says([trouble, "passed"], tmp_path, monkeypatch)
    assert [marker.judge("tiny.lane", "1").result for _ in range(2)] == [trouble, "passed"]
