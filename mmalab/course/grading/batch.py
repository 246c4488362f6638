"""Grading a class: several students at a time, each saved as it ends, so that a killed run resumes."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from nbgrader.api import Gradebook, MissingEntry
from nbgrader.utils import is_grade

from mmalab.course.files import digest, files_in
from mmalab.course.folder import Course
from mmalab.course.grading.marker import Marker, Verdict, check_modules
from mmalab.course.grading.marking import best_notebook
from mmalab.course.grading.report import TROUBLE, GradingReport
from mmalab.course.grading.results import AssignmentResults, StudentMark
from mmalab.course.lms.roster import id_problem
from mmalab.course.messages import Say
from mmalab.course.sandbox.bubblewrap import PACKAGE
from mmalab.course.sandbox.limits import Limits
from mmalab.course.sandbox.workers import GraderError, Sandbox
from mmalab.course.submissions.lesson import Lesson
from mmalab.course.submissions.notebooks import StudentNotebook, read_notebooks, supporting_files
from mmalab.errors import BadInput

DEFAULT_EXCHANGE = "/usr/local/share/nbgrader/exchange"
MAX_LISTED = 10


@dataclass
class GradeOptions:
    limits: Limits
    jobs: int = 1
    sandbox: bool = True
    force: bool = False
    only: Sequence[str] = ()


class Assessment(NamedTuple):
    report: GradingReport
    notebook: StudentNotebook | None = None


def _outcomes(verdicts: dict[str, Verdict]) -> dict[str, dict[str, str]]:
    return {name: verdict._asdict() for name, verdict in verdicts.items()}


def _assess(marker: Marker, folder: Path, kept: dict[str, Verdict]) -> Assessment:
    try:
        notebooks, notes = read_notebooks(marker.lesson, folder)
    except Exception as error:  # one submission never stops the batch
        notebooks, notes = [], [f"The files cannot be read. {type(error).__name__}: {error}."]
    if not notebooks:
        return Assessment(GradingReport("corrupt" if files_in(folder) else "missing", notes))
    if not notebooks[0].is_this_lesson:
        notes.append(f"It has none of the answer cells of {marker.lesson.name}.")
        return Assessment(GradingReport("wrong-notebook", notes))
    try:
        notebook, verdicts = best_notebook(marker, notebooks, supporting_files(folder), kept)
    except (GraderError, OSError):  # the machine's fault, and the next student's too
        raise
    except Exception as error:
        notes = [f"The grader failed. {type(error).__name__}: {error}."]
        return Assessment(GradingReport("error", notes, _outcomes(kept)), notebooks[0])
    if len(notebooks) > 1:
        notes.append(f"Of several notebooks, {notebook.filename} was graded.")
    results = {verdict.result for verdict in verdicts.values()}
    status = next((result for result in TROUBLE if result in results), "graded")
    return Assessment(GradingReport(status, notes, _outcomes(verdicts)), notebook)


def _as_completed(
    start: Callable[[str], Future[Assessment]], students: Iterable[str], jobs: int
) -> Iterator[tuple[str, Assessment]]:
    """Only `jobs` students run at once, so memory does not grow with the class.

    The next one starts before the last is saved, or a core would wait for the gradebook.
    """
    waiting = iter(students)
    running = {start(student): student for student in itertools.islice(waiting, jobs)}
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            assessment = future.result()
            running |= {start(student): student for student in itertools.islice(waiting, 1)}
            yield running.pop(future), assessment


@contextmanager
def _threads(marker: Marker, jobs: int) -> Iterator[ThreadPoolExecutor]:
    with closing(marker), ThreadPoolExecutor(jobs) as pool:
        try:
            yield pool
        finally:
            marker.sandbox.closing.set()


def _require_release(book: Gradebook, lesson: Lesson) -> None:
    cells = [cell.metadata.nbgrader for cell in lesson.source.cells if is_grade(cell)]
    try:
        released = {c.name: c.max_score for c in book.find_notebook(lesson.name, lesson.name).grade_cells}
    except MissingEntry:
        raise BadInput(f"{lesson.name} has not been released. Run `mmalab course release` first.") from None
    if released != {cell.grade_id: cell.points for cell in cells}:
        raise BadInput(f"The exercises or points of {lesson.name} have changed. Run `mmalab course release`.")


def _students(course: Course, book: Gradebook, assignment: str, only: Sequence[str], say: Say) -> list[str]:
    """Those with a folder in submitted/. One who is not on the roster is added to it."""
    students, roster = [], {student.id for student in book.students}
    submitters = course.students_in("submitted", assignment)
    if unknown := [student for student in only if student not in submitters]:
        raise BadInput(f"There is no {course.folder('submitted', assignment, unknown[0])} to grade.")
    for student in dict.fromkeys(only or submitters):
        if student not in roster:
            if problem := id_problem(student):
                say(f"Not graded: the id {student!r} in submitted/ {problem}.")
                continue
            say(f"{student} is in submitted/ but was not on the roster, and has been added.")
            book.add_student(student)
        students.append(student)
    for path in course.misplaced_notebooks():
        say(f"Not graded: {path} is in no assignment's folder. Move it into submitted/ID/ASSIGNMENT/.")
    if missing := sorted(roster - set(submitters)):
        more = ", …" if len(missing) > MAX_LISTED else ""
        say(f"Nothing from {len(missing)}: {', '.join(missing[:MAX_LISTED])}{more}")
    return students


def checks_digest(lesson: Lesson, folder: Path, seed: int) -> str:
    """Changes with mmalab's version, and with the checks that this lesson uses."""
    prefixes = {question.check.exercise.partition(".")[0] for question in lesson.questions}
    modules = check_modules(lesson, folder)
    used = [
        path for name, path in modules.items() if prefixes & {*name.removesuffix("_exercises").split(".")}
    ]
    frame = sorted((PACKAGE / "exercises/frame").rglob("*.py"))
    return hashlib.sha256(f"{version('mmalab')} {seed} {digest([*used, *frame])}".encode()).hexdigest()


class ClassGrader:
    """One run of `grade`."""

    def __init__(self, results: AssignmentResults, lesson: Lesson, options: GradeOptions) -> None:
        self.results = results
        self.course = results.course
        self.lesson = lesson
        self.options = options
        self.folder = self.course.folder("source", lesson.name)
        self.checks = checks_digest(lesson, self.folder, self.course.seed)
        self.source = digest(files_in(self.folder))
        self.people = {person.id: person for person in self.course.people(results.book)}

    def standing_report(self, student: str) -> GradingReport | None:
        """The report on the work that the student has now, unless all is to be graded afresh."""
        report = self.results.report(student)
        if report is None or self.options.force or report.status == "ungraded":
            return None
        return report if report.work == self.results.work(student) else None

    def is_pending(self, student: str) -> bool:
        """New checks in mmalab are no reason to run it again."""
        report = self.standing_report(student)
        if report is None:
            return bool(self.results.work(student)) or self.results.report(student) is None
        was_stopped = report.status in ("timeout", "crashed")
        has_new_limits = report.limits != list(self.options.limits)
        has_new_question = any(question.grade_id not in report.outcomes for question in self.lesson.questions)
        return (
            report.status == "error"
            or (was_stopped and has_new_limits)
            or (bool(report.outcomes) and has_new_question)
            or report.source not in ("", self.source)
        )

    def assess(self, marker: Marker, student: str) -> Assessment:
        """Unless forced, a second run on the same work keeps every pass, and so cannot lower the mark."""
        earlier = self.standing_report(student) or GradingReport("ungraded")
        passes = [name for name in earlier.outcomes if earlier.result(name) == "passed"]
        kept = {name: Verdict(**earlier.outcomes[name]) for name in passes}
        assessment = _assess(marker, self.results.submitted.folder(student), kept)
        report = assessment.report
        report.work, report.source = self.results.work(student), self.source
        report.checks = earlier.checks if kept else self.checks
        report.limits = list(self.options.limits)
        return assessment

    def run(self, students: Sequence[str], say: Say) -> None:
        exchange = Path(self.course.config.Exchange.get("root", DEFAULT_EXCHANGE))
        sandbox = Sandbox([self.course.root, exchange] if self.options.sandbox else None)
        jobs = self.options.jobs
        say(f"Trying the solutions of {self.lesson.name}, then grading {len(students)}, {jobs} at a time.")
        marker = Marker(self.lesson, self.folder, self.course.seed, self.options.limits, sandbox)
        with _threads(marker, jobs) as pool:
            marker.check_solutions(pool, min(jobs, len(students)))
            finished = _as_completed(
                lambda student: pool.submit(self.assess, marker, student), students, jobs
            )
            for number, (student, (report, notebook)) in enumerate(finished, 1):
                self.results.save(student, self.lesson, report, notebook)
                [mark] = self.results.marks([self.people[student]])
                late = ", late" if mark.seconds_late else ""
                summary = f"{mark.score:g} of {mark.max_score:g}, {mark.status}{late}"
                say(f"[{number}/{len(students)}] {student}: {summary}")

    def withdraw_absent_work(self) -> None:
        """Work that left submitted/ before there was a record of hand-ins keeps its mark until this."""
        for student in self.people:
            report, history = self.results.report(student), self.results.submitted.record.students[student]
            if report and report.work and not self.results.work(student) and not report.is_withdrawn:
                history.withdrawn[report.work] = "deleted"
        self.results.submitted.record.save()

    def graded_by_other_checks(self) -> list[str]:
        reports = {
            student: self.results.report(student) for student in self.people if self.results.work(student)
        }
        return [
            name
            for name, report in reports.items()
            if report and report.outcomes and report.checks != self.checks
        ]


def grade(course: Course, assignment: str, options: GradeOptions, say: Say) -> list[StudentMark]:
    """Run the work that is new or changed, and bring everyone's lateness and feedback up to date."""
    lesson = Lesson(course.source(assignment))
    with course.locked(), course.gradebook() as book:
        _require_release(book, lesson)
        results = AssignmentResults(course, book, assignment, say)
        students = _students(course, book, assignment, options.only, say)
        grader = ClassGrader(results, lesson, options)
        pending = list(filter(grader.is_pending, students))
        if len(pending) < len(students) and not options.force:
            say(f"{len(students) - len(pending)} are graded already; --force runs them again.")
        if pending:
            grader.run(pending, say)
        if options.force and not options.only:
            grader.withdraw_absent_work()
        if earlier := grader.graded_by_other_checks():
            say(
                f"The checks of {assignment} have changed since {len(earlier)} were graded, and may be "
                "stricter. Their marks stand. --force regrades them, which can lower a mark."
            )
        results.submitted.say_doubts()
        return results.marks(list(grader.people.values()))


def summary(assignment: str, marks: Sequence[StudentMark]) -> str:
    counts = Counter(mark.status for mark in marks).most_common()
    text = f"{assignment}: {', '.join(f'{count} {status}' for status, count in counts)}."
    if to_review := [mark for mark in marks if mark.needs_review]:
        text += f" To mark or review in Formgrader: {len(to_review)}."
    return text
