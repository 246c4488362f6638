"""Uploads a lesson alone to a copy of Colab's environment, runs it, and checks that no package changed.

    python -m tests.tools.try_colab PINS PYTHON [LESSON ...]

PINS is pip-freeze.txt or pip-freeze.gpu.txt of github.com/googlecolab/backend-info. PYTHON is an interpreter
of the version in its os-info.txt. Of Colab's packages, the copy has those that a lesson could touch.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import nbformat
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mmalab.course import source_lessons
from tests.support.paths import ROOT

KERNEL = ["ipykernel", "ipython", "traitlets", "nbclient", "notebook", "jupyter-server", "pip"]
# A long launch, so that the progress bar is drawn and removed.
LAST_CELL = """from mmalab.notebook import progress
progress.DELAY = 0
ml.Kernel("__global__ void k() {}")(20000, 256, device="sim")"""


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout


def copy_of_colab(pins_file, python, folder):
    """The new environment's Python."""
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)$", Path(pins_file).read_text(encoding="utf-8"), re.MULTILINE))
    (folder / "pins.txt").write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    ours = {canonicalize_name(Requirement(each).name) for each in project["dependencies"]}
    wanted = [name for name in pins if canonicalize_name(name) in {*ours, *KERNEL}]
    output("uv", "venv", "--quiet", "--python", python, folder / "colab")
    python = folder / "colab/bin/python"
    output("uv", "pip", "install", "--quiet", "--python", python, "-c", folder / "pins.txt", *wanted)
    return python


def upload(lesson, wheel, folder):
    notebook = nbformat.read(source_lessons()[lesson], as_version=4)
    (install,) = (cell for cell in notebook.cells if cell.id == "install")
    install.source = re.sub(r'MMALAB_SOURCE = ".*?"', f'MMALAB_SOURCE = "{wheel}"', install.source)
    notebook.cells.append(nbformat.v4.new_code_cell(LAST_CELL))
    nbformat.write(notebook, folder / f"{lesson}.ipynb")
    return folder / f"{lesson}.ipynb"


def main(pins_file, python, *lessons):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = copy_of_colab(pins_file, python, folder)
        output("uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT)
        before = set(output(python, "-m", "pip", "list", "--format=freeze").split())
        environment = os.environ | {"PATH": f"{python.parent}:/usr/bin:/bin", "MMALAB_PROGRESS_FILE": "off"}
        for lesson in lessons or ["01_fragments"]:
            notebook = upload(lesson, next(folder.glob("*.whl")), folder)
            output(python.with_name("jupyter-execute"), notebook, cwd=folder, env=environment)
            print(f"{lesson} ran.")
        after = set(output(python, "-m", "pip", "list", "--format=freeze").split())
    print("Added:", *sorted(after - before))
    sys.exit(f"Changed: {sorted(before - after)}" if before - after else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
