"""What the students of a class share, and what one answer can leave behind in a judge."""

import json
import sys

import pytest

from mmalab.course.grading.marker import Marker
from mmalab.course.sandbox.limits import DEFAULT_LIMITS, Limits
from mmalab.course.sandbox.server import CAN_FORK
from mmalab.course.sandbox.workers import JobStopped, Reply, Sandbox, Worker
from tests.support.desk import tiny_lesson

# An answer is the CPU seconds to spend. The message counts the answers that this process has judged.
COUNTING_CHECK = b"""
import itertools, time
from mmalab.exercises.frame import CheckFailed, Value

class Counting(Value):
    judged = itertools.count(1)

    def judge(self, seconds, seed):
        end, number = time.process_time() + seconds, str(next(self.judged))
        while time.process_time() < end:
            pass
        if seconds < 0:
            raise CheckFailed(number)
        return number

EXERCISES = {"y": Counting(hints=[])}
"""


class ScriptedJudge:
    def __init__(self, results):
        self.results = iter(results)

    def ask_kept_fork(self, *job):
        if (result := next(self.results)) in ("timeout", "crashed"):
            raise JobStopped(result, "")
        return Reply([result, ""], 0.0)

    def end_fork(self):
        pass


@pytest.fixture
def marker(tmp_path):
    marker = Marker(tiny_lesson(), tmp_path, 0, DEFAULT_LIMITS, None)
    marker.solution_seconds = {"tiny.lane": 0, "tiny.group": 0, "x.y": 0}
    return marker


@pytest.fixture
def student(marker):
    """Has one real judge judge a student's answers, and gives the verdicts."""
    if not CAN_FORK:
        pytest.skip("without fork, each answer has a process of its own")
    worker = Worker(Sandbox(None), ("judge", {"x_exercises": ("x.py", COUNTING_CHECK)}, 0))
    marker.idle_judges.put(worker)

    def verdicts(*answers):
        with marker.lend_judge() as judge:
            return [marker.judge(judge, "x.y", json.dumps({"answer": answer})) for answer in answers]

    yield verdicts
    worker.close()


def test_only_the_same_answer_to_the_same_exercise_shares_a_verdict(marker):
    judge = ScriptedJudge(["passed", "failed", "blank"])
    answers = [("tiny.lane", "1"), ("tiny.lane", "\ud800"), ("tiny.group", "1")]
    results = [marker.judge(judge, *answer).result for answer in 2 * answers]
    assert results == 2 * ["passed", "failed", "blank"]


@pytest.mark.parametrize("trouble", ["timeout", "crashed", "error"])
def test_trouble_in_the_judge_does_not_pass_to_the_next_student(trouble, marker):
    judge = ScriptedJudge([trouble, "passed"])
    assert [marker.judge(judge, "tiny.lane", "1").result for _ in range(2)] == [trouble, "passed"]


def test_a_judge_starts_afresh_for_each_student_and_after_a_wrong_answer(student):
    assert student(0.001, 0.002) == [("passed", "1"), ("passed", "2")]
    assert student(0.003, -1, 0.004) == [("passed", "1"), ("failed", "2"), ("passed", "1")]


def test_what_a_judge_prepares_outlasts_the_fork_that_it_had_kept(student, marker):
    assert student(0.001) == [("passed", "1")]
    (judge,) = marker.idle_judges.queue
    judge.prepare("try_solutions", {"x.y": json.dumps({"answer": 0})})
    assert [student(0.002), student(0.003)] == 2 * [[("passed", "2")]]


def test_each_of_a_students_answers_has_its_own_time(student, marker):
    marker.limits = Limits(seconds=1, megabytes=2048)
    results = [verdict.result for verdict in student(0.81, 0.82, 0.83, 60, 0)]
    assert results == ["passed", "passed", "passed", "timeout", "passed"]


def test_the_modules_that_sandboxes_load_are_compiled_once_but_no_check_is(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # so that no import of this process counts
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "bytecode"))
    desk.hand_in("007", desk.paper())
    desk("grade", "tiny", "--no-sandbox")
    compiled = {path.name.partition(".")[0] for path in (tmp_path / "bytecode").rglob("*.pyc")}
    assert {
        "student",
        "judge",
        "interactiveshell",
        "cloudpickle",
    } <= compiled
    assert "tiny_exercises" not in compiled
