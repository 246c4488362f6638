"""Marking with no processes, for tests of what happens to a mark afterwards, and a way to kill a command."""

import json
import os
import sys
import threading
from functools import cache
from types import SimpleNamespace

import nbformat
import sqlalchemy

from mmalab.course.authoring.preprocessors import student_copy
from mmalab.course.grading import batch
from mmalab.course.grading.marker import Verdict
from mmalab.course.submissions import lesson

KILLED = 9


def _code(source):
    return [line for line in source.splitlines() if line.strip() and not line.strip().startswith(("#", "//"))]


def _compare_text(marker, notebooks, files, kept):
    """An answer passes if its lines are the solution's."""
    notebook, verdicts = notebooks[0], {}
    for question in notebook.lesson.questions:
        index = question.answer_index
        is_right = _code(notebook.answers.get(index, "")) == _code(notebook.lesson.solved[index].source)
        verdicts[question.grade_id] = Verdict("passed" if is_right else "failed", "")
    return notebook, verdicts | kept


@cache
def _student_copy(text):
    return student_copy(nbformat.reads(text, 4))


def mark_by_text(monkeypatch):
    monkeypatch.setattr(lesson, "student_copy", lambda source: _student_copy(json.dumps(source)))
    monkeypatch.setattr(batch, "Sandbox", lambda secrets: SimpleNamespace(closing=threading.Event()))
    monkeypatch.setattr(batch.Marker, "check_solutions", lambda *_: None)
    monkeypatch.setattr(batch, "best_notebook", _compare_text)


def killed(command, steps):
    """Run it in a fork that ends with no clean-up, after this many renames, deletions and commits.

    Gives whether it got that far.
    """
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, KILLED)
        return code == KILLED
    left = iter(range(steps))

    def step(*args):
        if next(left, None) is None:
            os._exit(KILLED)

    try:
        sys.addaudithook(lambda event, args: step() if event in ("os.rename", "os.rmdir") else None)
        sqlalchemy.event.listen(sqlalchemy.Engine, "commit", step)
        command()
        os._exit(0)
    finally:
        os._exit(1)
