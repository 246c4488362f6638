"""Marking one student's notebook: which of its cells are run, and which answers are judged."""

from collections import Counter
from contextlib import closing

from mmalab.course.grading.marker import Marker, Verdict
from mmalab.course.sandbox.limits import MAX_CHECKED
from mmalab.course.sandbox.workers import JobStopped, Worker
from mmalab.course.submissions.cell_dependencies import trimmed, with_dependencies
from mmalab.course.submissions.lesson import Question
from mmalab.course.submissions.notebooks import PlacedCell, StudentNotebook

MAX_MESSAGE = 4_000  # characters
RETRIES = 4  # of one answer, when a cell that it depends on hangs or crashes
RUN_ALL_FACTOR = 3  # a whole notebook may take this many times as long as one answer
RUN_ALL_TRIES = 3  # each without the cell that stopped the one before


def best_notebook(
    marker: Marker, notebooks: list[StudentNotebook], files: dict[str, bytes], kept: dict[str, Verdict]
) -> tuple[StudentNotebook, dict[str, Verdict]]:
    """Of one student's notebooks, the first that earns the most, and its verdicts by cell.

    The exercises in `kept` are not run. A student has a sandbox, and each answer a process in it.
    """
    questions, best_score = marker.lesson.questions, -1.0
    worker = Worker(marker.sandbox, ("student", files | marker.files))
    with closing(worker), marker.lend_judge() as judge:
        for notebook in notebooks:
            verdicts = NotebookMarking(marker, worker, judge, notebook).verdicts(kept)
            passed = [q for q in questions if verdicts[q.grade_id].result == "passed"]
            if (score := sum(question.check.points for question in passed)) > best_score:
                best_score, best = score, (notebook, verdicts)
            if len(passed) == len(questions):
                break
    return best


class NotebookMarking:
    """Marks one notebook: first each answer alone, and then, for those that fail, as Run All would."""

    def __init__(self, marker: Marker, worker: Worker, judge: Worker, notebook: StudentNotebook) -> None:
        self.marker = marker
        self.worker = worker
        self.judge = judge
        self.notebook = notebook
        self.failures = Counter[str]()  # how often a cell has hung or crashed, by its source
        self.judged: dict[tuple[str, str], Verdict] = {}

    def verdicts(self, kept: dict[str, Verdict]) -> dict[str, Verdict]:
        questions = self.notebook.lesson.questions
        verdicts = {q.grade_id: kept.get(q.grade_id) or self._best_attempt(q) for q in questions}
        doubtful = [q for q in questions if self._may_pass_under_run_all(q, verdicts[q.grade_id])]
        answers = self._run_all(doubtful) if doubtful else {}
        for question in doubtful:
            for data in answers.get(question.check.exercise, []):
                verdicts[question.grade_id] = self._better(verdicts[question.grade_id], question, data)
        return {name: each._replace(message=each.message[:MAX_MESSAGE]) for name, each in verdicts.items()}

    def _judge(self, exercise: str, data: str) -> Verdict:
        if (exercise, data) not in self.judged:
            self.judged[exercise, data] = self.marker.judge(self.judge, exercise, data)
        return self.judged[exercise, data]

    def _best_attempt(self, question: Question) -> Verdict:
        best = Verdict("blank", "")
        for attempt in self.notebook.attempts(question):
            verdict = self._try(question, attempt)
            if verdict.result == "passed":
                return verdict
            if best.result == "blank":
                best = verdict
        return best

    def _try(self, question: Question, attempt: PlacedCell) -> Verdict:
        """Run one version of an answer with only the cells that it depends on."""
        exercise, cells = question.check.exercise, self.notebook.cells_for(question, attempt)
        for retries_left in reversed(range(RETRIES + 1)):
            sources = [
                trimmed(cell.code.source, 0 if cell is attempt else self.failures[cell.code.source])
                for cell in cells
            ]
            try:
                reply = self.marker.collect(self.worker, self.marker.limits_for(exercise), question, sources)
                break
            except JobStopped as error:
                culprit = next((cell for i, cell in enumerate(cells) if i == error.cell), None)
                if culprit:
                    self.failures[culprit.code.source] += 1
                if culprit in (None, attempt) or not retries_left:
                    return Verdict(error.result, str(error))
        match reply.value:
            case [str(data), list(errors)] if len(errors) == len(cells):
                own_errors = [str(error) for cell, error in zip(cells, errors, strict=True) if cell.is_own]
            case _:
                return Verdict("failed", "The recorded answer cannot be read.")
        result, message = self._judge(exercise, data)
        if result != "passed":
            for text in dict.fromkeys(filter(None, own_errors)):
                message += f"\nA cell of this answer raised {text}"
        return Verdict(result, message)

    def _may_pass_under_run_all(self, question: Question, verdict: Verdict) -> bool:
        if verdict.result in ("passed", "error"):
            return False
        if verdict.result in ("timeout", "crashed"):  # so would Run All, unless it checks something else
            return self.notebook.checks_in_own_cell(question)
        own = [code for code, is_own in self.notebook.as_handed_in if is_own]
        could_answer_anywhere = any("check" in code.source or code.binds_unknown_names for code in own)
        return could_answer_anywhere or bool(self.notebook.attempts(question))

    def _run_all(self, questions: list[Question]) -> dict[str, list[str]]:
        """Run the student's cells in their own order, without the lesson's cells that they do not use."""
        exercises = [question.check.exercise for question in questions]
        cells = [cell for cell in self.notebook.as_handed_in if not self.failures[cell.code.source]]
        chosen = {
            index
            for index, (code, is_own) in enumerate(cells)
            if is_own or any(exercise in code.source for exercise in exercises)
        }
        codes = [cell.code for cell in cells]
        sources = [trimmed(codes[index].source, 0) for index in with_dependencies(codes, chosen)]
        collectors = {exercise: self.marker.collectors[exercise] for exercise in exercises}
        limits = max(map(self.marker.limits_for, exercises))
        limits = limits._replace(seconds=RUN_ALL_FACTOR * limits.seconds)
        for _ in range(RUN_ALL_TRIES):
            try:
                answers = self.worker.ask(limits, "run_all", collectors, self.marker.seed, sources).value
            except JobStopped as error:
                sources = [source for index, source in enumerate(sources) if index != error.cell]
                continue
            lists = answers.items() if isinstance(answers, dict) else ()
            return {
                name: list(map(str, data[-MAX_CHECKED:])) for name, data in lists if isinstance(data, list)
            }
        return {}

    def _better(self, verdict: Verdict, question: Question, data: str) -> Verdict:
        """A diagnosis of an answer that only Run All found is the one that the student saw."""
        exercise = question.check.exercise
        if verdict.result == "passed" or (exercise, data) in self.judged:
            return verdict
        found = self._judge(exercise, data)
        is_informative = found.result == "failed" and verdict.result in ("blank", "failed")
        return found if found.result == "passed" or is_informative else verdict
