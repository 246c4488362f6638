"""The garbage collector runs library code too, and that is not the answer's doing."""

import gc

import numpy as np
import pytest

from mmalab.exercises.frame import CheckFailed, guard
from mmalab.exercises.tiling import useful_cases


def test_what_an_earlier_check_left_behind_is_not_blamed_on_the_answer():
    gc.collect()
    cycle = [useful_cases(np.random.default_rng(0))]
    next(cycle[0])  # as when a check stops at its first wrong case
    cycle.append(cycle)
    del cycle
    assert guard.call(lambda: len([[] for _ in range(100_000)]), (), None) == 100_000


def test_an_answer_that_runs_such_a_generator_itself_is_refused_and_collection_resumes():
    cases = useful_cases(np.random.default_rng(0))
    with pytest.raises(CheckFailed, match="through `useful_cases"):
        guard.call(lambda: next(cases), (), None)
    with pytest.raises(ZeroDivisionError):
        guard.call(lambda: 1 / 0, (), None)
    assert gc.isenabled()
