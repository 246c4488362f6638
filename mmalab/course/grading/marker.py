"""A lesson's checks, ready for a class: an answer is collected in one process and judged in another."""

import compileall
import hashlib
import math
import queue
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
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
        self.judges: list[Worker] = []
        self.idle_judges: queue.Queue[Worker] = queue.Queue()
        self.collectors: dict[str, str] = {}
        self.solution_seconds: dict[str, float] = {}
        self.verdicts: dict[tuple[str, bytes], Verdict] = {}  # by exercise, and the digest of an answer

    def check_solutions(self, pool: Executor, judges: int) -> None:
        """If the lesson's own solutions do not get full marks, no student should be marked either.

        Every judge tries them, since that warms it up.
        """
        role = ("judge", self.modules, self.seed)
        self.judges = [Worker(self.sandbox, role, writes_cache=True) for _ in range(judges)]
        with closing(Worker(self.sandbox, ("student", self.files), writes_cache=True)) as worker:
            list(pool.map(Worker.start, [worker, *self.judges]))
            _cache_bytecode(worker)
            solutions = self._collect_solutions(worker, self.judges[0])
        verdicts, *_ = pool.map(lambda judge: judge.prepare("try_solutions", solutions).value, self.judges)
        for exercise, (result, message, seconds) in verdicts.items():
            if result != "passed":
                raise _solution_fails(exercise, message)
            self.solution_seconds[exercise] = max(seconds, self.solution_seconds[exercise])
        _cache_bytecode(self.judges[0])
        for judge in self.judges:
            self.idle_judges.put(judge)

    def _collect_solutions(self, worker: Worker, judge: Worker) -> dict[str, str]:
        solved, solutions = StudentNotebook(self.lesson, self.lesson.solved), {}
        for question in self.lesson.questions:
            exercise = question.check.exercise
            answer = next(cell for cell in reversed(solved.placed) if cell.index == question.answer_index)
            sources = [cell.code.source for cell in solved.cells_for(question, answer)]
            try:
                self.collectors[exercise] = judge.ask_kept_fork(TRUSTED, "collector", exercise).value
                reply = self.collect(worker, TRUSTED, question, sources)
            except JobStopped as error:
                raise _solution_fails(exercise, str(error)) from None
            solutions[exercise] = reply.value[0]
            self.solution_seconds[exercise] = reply.seconds
        return solutions

    def limits_for(self, exercise: str) -> Limits:
        seconds = max(self.limits.seconds, math.ceil(SLACK * self.solution_seconds[exercise]))
        return self.limits._replace(seconds=seconds)

    @contextmanager
    def lend_judge(self) -> Iterator[Worker]:
        """A judge for one student. Its fork holds nothing of any other's."""
        judge = self.idle_judges.get()
        try:
            judge.end_fork()
            yield judge
        finally:
            self.idle_judges.put(judge)

    def judge(self, judge: Worker, exercise: str, data: str) -> Verdict:
        """An answer that several students give is judged once, unless the judge was stopped or broke."""
        key = exercise, hashlib.sha256(data.encode(errors="surrogatepass")).digest()
        if key in self.verdicts:
            return self.verdicts[key]
        try:
            verdict = Verdict(*judge.ask_kept_fork(self.limits_for(exercise), "judge", exercise, data).value)
        except JobStopped as error:
            return Verdict(error.result, str(error))
        if verdict.result not in ("passed", "blank"):
            judge.end_fork()  # whatever a wrong answer did, it costs no other answer
        if verdict.result != "error":
            self.verdicts[key] = verdict
        return verdict

    def collect(self, worker: Worker, limits: Limits, question: Question, sources: list[str]) -> Reply:
        exercise, answer = question.check.exercise, question.check.answer
        return worker.ask(limits, "collect", exercise, self.collectors[exercise], self.seed, sources, answer)

    def close(self) -> None:
        for judge in self.judges:
            judge.close()


def _cache_bytecode(worker: Worker) -> None:
    """uv installs none, and a sandbox can write none. So each would compile the same modules again."""
    for file in worker.ask(TRUSTED, "module_files").value:
        if not Path(cache_from_source(file)).exists():
            compileall.compile_file(file, quiet=2)


def _solution_fails(exercise: str, message: str) -> GraderError:
    return GraderError(f"The solution of {exercise} does not pass, so nobody was graded. {message}")
