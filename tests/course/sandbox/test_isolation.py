"""What a submission can reach. Every file and listener here is the test's own, or part of mmalab."""

import json
import socket
import subprocess
import sys

import pytest

from mmalab.course import source_lessons
from mmalab.course.sandbox import bubblewrap as sandbox
from mmalab.course.sandbox.limits import MAX_PROCESSES, Limits
from mmalab.course.sandbox.workers import JobStopped, Sandbox, Worker
from mmalab.launch.compile.toolkit import Toolkit

LOOK = """
import gc, os, socket, sys
found = [path for path in {paths!r} if os.path.exists(path)]
found += [name for name in os.environ if name == "COURSE_SECRET"]
found += [name for name in sys.modules if name.endswith("_exercises")]
found += ["check" for x in gc.get_objects() if type(x).__name__ in ("Function", "Value") and
          (vars(x).get("spec") or vars(x).get("expected"))]
if socket.socket().connect_ex({address!r}) == 0:
    found.append("network")
if os.access({package!r}, os.W_OK):
    found.append("library")
raise RuntimeError(found)
"""


def test_a_submission_reaches_nothing_that_it_would_without_the_sandbox(desk, monkeypatch, bubblewrap):
    monkeypatch.setenv("COURSE_SECRET", "1")
    names = ("gradebook.db", "mmalab-course.json", "source/tiny/tiny.ipynb", "submitted/008/tiny/tiny.ipynb")
    paths = [*(desk.root / name for name in names), source_lessons()["00_start"], __file__]
    paths = [*map(str, paths), str(sandbox.PACKAGE / "exercises/start.py")]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (paper := desk.paper()).wrong()
        paper.then(LOOK.format(paths=paths, address=listener.getsockname(), package=str(sandbox.PACKAGE)))
        paper.kernel["source"] += f'\n#include "{desk.root}/source/tiny/tiny_exercises.py"'
        desk.hand_in("007", paper)
        (desk.root / "submitted/008/tiny").mkdir(parents=True)
        (desk.root / "submitted/008/tiny/tiny.ipynb").symlink_to(desk.root / "source/tiny/tiny.ipynb")

        def messages(*options):
            desk("grade", "tiny", "--force", *options)
            report = json.loads((desk.root / "autograded/007/tiny/mmalab-report.json").read_bytes())
            return report["outcomes"]["lane"]["message"], report["outcomes"]["twice"]["message"]

        python, cuda = messages()
        assert python.endswith("RuntimeError: []") and "cannot open" in cuda.replace("could not", "cannot")
        assert desk.scores()["008"] == (0, "missing")
        python, cuda = messages("--no-sandbox")
        assert paths[0] in python and "cannot open" not in cuda.replace("could not", "cannot")
        assert listener.accept()


def test_a_secret_inside_the_python_install_is_covered(tmp_path, monkeypatch, bubblewrap):
    packages = tmp_path / "site-packages"
    for name in (
        "plain.py",
        "course/gradebook.db",
        "mmalab/notebooks/source/x.ipynb",
        "mmalab/exercises/x.py",
    ):
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / name).touch()
    monkeypatch.setattr(sys, "path", [*sys.path, str(packages)])
    command = [*sandbox.sealed(sandbox.command([packages / "course"])), "find", packages, "-type", "f"]
    assert subprocess.check_output(command, encoding="utf-8").split() == [str(packages / "plain.py")]


def test_a_compiler_behind_links_is_seen(tmp_path, monkeypatch, bubblewrap):
    """As conda installs it."""
    real, link = tmp_path / "targets/lib/libnvrtc.so.12", tmp_path / "lib/libnvrtc.so.12"
    for folder in (real.parent, link.parent):
        folder.mkdir(parents=True)
    real.write_bytes(b"library")
    link.symlink_to(real)
    monkeypatch.setattr(sandbox, "find_toolkit", lambda: Toolkit(tmp_path, link, ()))
    assert subprocess.check_output([*sandbox.sealed(sandbox.command([])), "cat", link]) == b"library"


def test_without_bubblewrap_grading_says_so(desk, monkeypatch):
    monkeypatch.setattr(sandbox.shutil, "which", lambda *args, **options: None)
    desk.hand_in("007", desk.paper())
    error = desk("grade", "tiny", fails=True).stderr
    assert "bubblewrap (bwrap) is not installed" in error and "--no-sandbox" in error
    assert not (desk.root / "autograded").exists()


@pytest.fixture(scope="module")
def run(bubblewrap):
    """Runs one cell as a student's, under limits, and gives what it raised."""
    site = Sandbox([])
    module = {
        "x_exercises": ("x.py", b"from mmalab.exercises.frame import *\nEXERCISES={'y': Value(hints=[])}")
    }
    judge, worker = Worker(site, ("judge", module, 0)), Worker(site, ("student", {}))
    collector = judge.ask(Limits(10, 1024), "collector", "x.y").value
    yield lambda cell: worker.ask(Limits(10, 512), "collect", "x.y", collector, 0, [cell], "0").value[1][0]
    judge.close()
    worker.close()


def test_memory_and_disk_are_limited(run):
    assert run("x = bytearray(2**20)") == ""
    assert run("x = bytearray(2**30)").startswith("MemoryError")
    assert "Read-only" in run("open('/x', 'w')")
    assert "No space" in run("for i in range(40):\n    open(f'/dev/shm/{i}', 'wb').write(bytes(2**23))")


def test_a_crowd_of_processes_is_stopped_and_the_next_answer_runs(run):
    crowd = f"from subprocess import *\nkids = [Popen(['sleep', '60']) for _ in range({MAX_PROCESSES})]"
    with pytest.raises(JobStopped, match="too many processes"):
        run(f"{crowd}\nkids[0].wait()")
    assert run("1") == ""


def test_code_that_only_waits_is_stopped(run, monkeypatch):
    assert run("input()").startswith("EOFError")
    monkeypatch.setattr(Limits, "wall_seconds", 0)
    with pytest.raises(JobStopped, match="wait for ever") as stopped:
        run("import time\ntime.sleep(60)")
    assert stopped.value.result == "timeout"
