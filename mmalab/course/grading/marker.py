"""A lesson's checks, ready for a class: an answer is collected in one process and judged in another."""

import hashlib
import math
import queue
from concurrent.futures import Executor
from contextlib import closing
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from mmalab.course.files import files_in
from mmalab.course.sandbox.bubblewrap import PACKAGE
from mmalab.course.sandbox.limits import TRUSTED, Limits
from mmalab.course.sandbox.workers import GraderError, JobStopped, Reply, Sandbox, Worker
from mmalab.course.submissions.lesson import Lesson, Question
from mmalab.course.submissions.notebooks import StudentNotebook

SLACK = 4  # an answer may always take this many times as long as the solution


class Verdict(NamedTuple):
    result: str  # "passed", "failed", "blank", "timeout", "crashed", or "error" if the check itself broke
    message: str


def check_modules(lesson: Lesson, folder: Path) -> dict[str, Path]:
    """The files of mmalab's checks and of the instructor's own, by the name that imports each."""
    modules = {path.stem: path for path in folder.glob("*_exercises.py")}
    for question in lesson.questions:
        name = f"{question.check.exercise.partition('.')[0]}_exercises"
        if (spec := PathFinder.find_spec(name)) and spec.origin:
            modules.setdefault(name, Path(spec.origin))
    for path in (PACKAGE / "exercises").rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        if parts[2] not in ("frame", "__init__"):
            modules[".".join(parts).removesuffix(".__init__")] = path
    return dict(sorted(modules.items()))


class Marker:
    """Serves many students, from several threads. Call `check_solutions` first."""

    def __init__(self, lesson: Lesson, folder: Path, seed: int, limits: Limits, sandbox: Sandbox) -> None:
        self.lesson = lesson
        self.seed = seed
        self.limits = limits
        self.sandbox = sandbox
        modules = check_modules(lesson, folder)
        self.modules = {name: (str(path), path.read_bytes()) for name, path in modules.items()}
        data_files = [
            path for path in files_in(folder) if not path.name.endswith((".ipynb", "_exercises.py"))
        ]
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in data_files}
        self.idle_judges: queue.LifoQueue[Worker] = queue.LifoQueue()
        self.collectors: dict[str, str] = {}
        self.solutions: dict[str, str] = {}  # as collected
        self.solution_seconds: dict[str, float] = {}
        self.verdicts: dict[tuple[str, bytes], Verdict] = {}  # by exercise, and the digest of an answer

    def check_solutions(self, pool: Executor, judges: int) -> None:
        """If the lesson's own solutions do not get full marks, no student should be marked either.

        Each judge tries them as it starts, so all the judges start now, side by side.
        """
        self._collect_solutions(pool)
        started = [pool.submit(self._ask_judge, TRUSTED, "solution_verdicts") for _ in range(judges)]
        verdicts, *_ = [future.result().value for future in started]
        for exercise, (result, message, seconds) in verdicts.items():
            if result != "passed":
                raise _solution_fails(exercise, message)
            self.solution_seconds[exercise] = max(seconds, self.solution_seconds[exercise])

    def _collect_solutions(self, pool: Executor) -> None:
        solved = StudentNotebook(self.lesson, self.lesson.solved)
        worker = Worker(self.sandbox, ("student", self.files), writes_cache=True)
        with closing(self._new_judge()) as judge, closing(worker):
            list(pool.map(Worker.start, [judge, worker]))
            for question in self.lesson.questions:
                exercise = question.check.exercise
                answer = next(cell for cell in reversed(solved.placed) if cell.index == question.answer_index)
                sources = [cell.code.source for cell in solved.cells_for(question, answer)]
                try:
                    self.collectors[exercise] = judge.ask(TRUSTED, "collector", exercise).value
                    reply = self.collect(worker, TRUSTED, question, sources)
                except JobStopped as error:
                    raise _solution_fails(exercise, str(error)) from None
                self.solutions[exercise] = reply.value[0]
                self.solution_seconds[exercise] = reply.seconds

    def limits_for(self, exercise: str) -> Limits:
        seconds = max(self.limits.seconds, math.ceil(SLACK * self.solution_seconds[exercise]))
        return self.limits._replace(seconds=seconds)

    def judge(self, exercise: str, data: str) -> Verdict:
        """An answer that several students give is judged once, unless the judge was stopped or broke."""
        key = exercise, hashlib.sha256(data.encode(errors="surrogatepass")).digest()
        if key in self.verdicts:
            return self.verdicts[key]
        try:
            verdict = Verdict(*self._ask_judge(self.limits_for(exercise), "judge", exercise, data).value)
        except JobStopped as error:
            return Verdict(error.result, str(error))
        if verdict.result != "error":
            self.verdicts[key] = verdict
        return verdict

    def collect(self, worker: Worker, limits: Limits, question: Question, sources: list[str]) -> Reply:
        exercise, answer = question.check.exercise, question.check.answer
        return worker.ask(limits, "collect", exercise, self.collectors[exercise], self.seed, sources, answer)

    def _new_judge(self) -> Worker:
        role = ("judge", self.modules, dict(self.solutions), self.seed)
        return Worker(self.sandbox, role, writes_cache=True)

    def _ask_judge(self, limits: Limits, *job: object) -> Reply:
        """Ask an idle judge, or one more if all are busy."""
        try:
            judge = self.idle_judges.get_nowait()
        except queue.Empty:
            judge = self._new_judge()
        try:
            return judge.ask(limits, *job)
        finally:
            self.idle_judges.put(judge)

    def close(self) -> None:
        while not self.idle_judges.empty():
            self.idle_judges.get().close()


def _solution_fails(exercise: str, message: str) -> GraderError:
    return GraderError(f"The solution of {exercise} does not pass, so nobody was graded. {message}")
