"""`mmalab course`: from a roster to grades. nbgrader is slow to import, so each command loads its own."""

import atexit
import csv
import gc
import io
import sys
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import click
import psutil

from mmalab.course.sandbox.limits import DEFAULT_LIMITS, Limits

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
TIMES = [f"%Y-%m-%d{gap}%H:%M{rest}" for gap in " T" for rest in ("", ":%S", "%z", ":%S%z")]
folder = click.argument("root", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
aside = partial(click.echo, err=True)


@click.group("course")
def command() -> None:
    """Teach a class: init, release, collect, extend, grade, export."""
    # jsonschema would import this if it could, and it takes over a second. No notebook's schema needs it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    atexit.register(gc.freeze)  # a last collection of all that nbgrader imports would take half a second


@command.command()
@folder
@click.option(
    "--roster", type=FILE, required=True, help="A CSV file with an ID column, and names if you like."
)
@click.option(
    "--lessons", "--lesson", multiple=True, metavar="LIST", help="Such as 00,01,A. By default, all."
)
@click.option("--id-column", metavar="HEADER", help="The roster's column of ids, where that is not plain.")
@click.option("--encoding", metavar="NAME", help="The roster's, such as cp1250, if it is not UTF-8.")
def init(
    root: Path, roster: Path, lessons: tuple[str, ...], id_column: str | None, encoding: str | None
) -> None:
    """Make a course in DIR, or add students and lessons to one."""
    from mmalab.course.lms.roster import read_roster

    people = read_roster(roster, id_column, encoding, aside)
    from mmalab.course.creation import init

    course = init(root, people, " ".join(lessons).replace(",", " ").split(), aside)
    click.echo(f"{root} has the roster's {len(people)} students, and {', '.join(course.assignments())}.")


@command.command()
@folder
@click.argument("assignments", nargs=-1)
def release(root: Path, assignments: tuple[str, ...]) -> None:
    """Write the students' notebooks to DIR/release."""
    from mmalab.course.authoring.release import release
    from mmalab.course.migration import open_course

    course = open_course(root, aside)
    for assignment in assignments or course.assignments():
        click.echo(release(course, assignment))


@command.command()
@folder
@click.argument("assignment")
@click.argument("download", metavar="ZIP", type=FILE)
@click.option("--due", type=click.DateTime(TIMES), metavar="TIME", help="Such as '2027-03-01 17:00+01:00'.")
@click.option("--worksheet", type=FILE, help="Moodle's grading worksheet: its times, and who is who.")
@click.option(
    "--format",
    "zip_format",
    type=click.Choice(["canvas", "moodle", "own"], case_sensitive=False),
    help="Who made the ZIP. By default its files' names decide.",
)
@click.option(
    "--owner", "owners", multiple=True, metavar="NAME=ID", help="Whose the files with this name are."
)
def collect(
    root: Path,
    assignment: str,
    download: Path,
    due: datetime | None,
    worksheet: Path | None,
    zip_format: str | None,
    owners: tuple[str, ...],
) -> None:
    """Record a Canvas or Moodle download, and put each student's newest work into DIR/submitted."""
    from mmalab.course.grading.results import refresh_marks
    from mmalab.course.migration import open_course
    from mmalab.course.submissions.collect import CollectOptions, collect

    pairs = [owner.rpartition("=") for owner in owners]
    if not all(name and student for name, _, student in pairs):
        raise click.UsageError("Write --owner NAME=ID, such as --owner lovelaceada_1815=007.")
    options = CollectOptions(due, worksheet, zip_format, {name: student for name, _, student in pairs})
    course = open_course(root, aside)
    collect(course, assignment, download, options, click.echo)
    refresh_marks(course, assignment)


@command.command()
@folder
@click.argument("assignment")
@click.argument("students", metavar="[ID]...", nargs=-1)
@click.option("--until", "--due", type=click.DateTime(TIMES), metavar="TIME", help="The new deadline.")
@click.option("--days", type=click.FloatRange(0, 1000), help="After the due date; 0 ends an extension.")
@click.option("--hours", type=click.FloatRange(0, 24_000), help="After the due date, beside any --days.")
@click.option("--everyone", is_flag=True, help="Move the assignment's due date itself.")
def extend(
    root: Path,
    assignment: str,
    students: tuple[str, ...],
    until: datetime | None,
    days: float | None,
    hours: float | None,
    everyone: bool,
) -> None:
    """Give students more time, before or after they hand in."""
    from mmalab.course.grading.results import refresh_marks
    from mmalab.course.migration import open_course
    from mmalab.course.submissions.extensions import extend, move_due_date

    if bool(students) == everyone:
        raise click.UsageError("Name the students' ids, or else give --everyone.")
    has_length = days is not None or hours is not None
    if has_length == (until is not None):
        raise click.UsageError("Give either --until TIME, or --days and --hours.")
    course, to = open_course(root, aside), until or timedelta(days=days or 0, hours=hours or 0)
    if everyone:
        move_due_date(course, assignment, to, click.echo)
    else:
        extend(course, assignment, students, to, click.echo)
    refresh_marks(course, assignment)


def default_jobs() -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    return max(1, min(cores or 1, 8, psutil.virtual_memory().total // 2**30))


@command.command(context_settings={"show_default": True})
@folder
@click.argument("assignment")
@click.option("--jobs", "-j", type=click.IntRange(1, 256), help="Students at a time. By default, one a core.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 3600),
    default=DEFAULT_LIMITS.seconds,
    help="CPU seconds for each answer.",
)
@click.option(
    "--memory", type=click.IntRange(512), default=DEFAULT_LIMITS.megabytes, help="Megabytes for each answer."
)
@click.option("--student", "only", multiple=True, metavar="ID", help="Only this student.")
@click.option("--force", is_flag=True, help="Regrade what is graded already. Marks may fall.")
@click.option("--no-sandbox", is_flag=True, help="Run students' code as you, with your files and network.")
def grade(
    root: Path,
    assignment: str,
    jobs: int | None,
    timeout: int,
    memory: int,
    only: tuple[str, ...],
    force: bool,
    no_sandbox: bool,
) -> None:
    """Mark an assignment and write the feedback. Run it again to resume."""
    from mmalab.course.grading.batch import GradeOptions, grade, summary
    from mmalab.course.migration import open_course

    course = open_course(root, aside)
    if no_sandbox:
        aside("There is no sandbox: students' code can read and change whatever you can.")
    options = GradeOptions(Limits(timeout, memory), jobs or default_jobs(), not no_sandbox, force, only)
    click.echo(summary(assignment, grade(course, assignment, options, aside)))


@command.command()
@folder
@click.argument("assignments", nargs=-1)
@click.option(
    "--format",
    "form",
    type=click.Choice(["long", "canvas", "moodle"], case_sensitive=False),
    default="long",
    help="long has a row for each student and assignment; the others one a student, to import.",
)
@click.option(
    "--feedback", type=click.Path(dir_okay=False, path_type=Path), help="Also write this ZIP of pages."
)
@click.option(
    "--skip-unmarked", is_flag=True, help="For an LMS, leave out rows that would erase a mark there."
)
def export(
    root: Path, assignments: tuple[str, ...], form: str, feedback: Path | None, skip_unmarked: bool
) -> None:
    """Bring penalties and feedback up to date, and print the marks as CSV."""
    from mmalab.course.grading.export import lms_rows, long_rows, write_feedback_zip
    from mmalab.course.grading.results import current_marks
    from mmalab.course.migration import open_course

    if skip_unmarked and form == "long":
        raise click.UsageError("--skip-unmarked goes with --format canvas or moodle.")
    marks = current_marks(open_course(root, aside), assignments, aside)
    if feedback:
        write_feedback_zip(marks, feedback, aside)
    table = io.StringIO()
    csv.writer(table).writerows(
        long_rows(marks) if form == "long" else lms_rows(marks, form, skip_unmarked, aside)
    )
    click.echo(table.getvalue().encode(errors="replace"), nl=False)  # UTF-8, whatever the terminal's is
