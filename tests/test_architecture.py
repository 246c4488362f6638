"""The shape of the package: imports point one way, folders are small, and one name means one thing."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

import mmalab as ml
from tests.support.imports import import_graph, modules, within
from tests.support.paths import ROOT

# A part imports only from the rows above its own.
LAYERS = [
    ["bootstrap", "errors", "grading_mode"],
    ["display"],
    ["chips", "ptx"],
    ["numerics"],
    ["layouts"],
    ["sim", "timing"],
    ["profiler"],
    ["launch"],
    ["pipes", "tiling"],
    ["notebook", "views"],
    ["exercises"],
    ["course"],
    ["cli"],
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
CORE = [f"mmalab.{part}" for part in ("chips", "numerics", "layouts", "tiling", "launch")]
COURSE = [f"mmalab.{part}" for part in ("notebook", "views", "exercises", "course", "cli")]
JUPYTER = {"IPython", "ipywidgets", "anywidget", "traitlets", "nbformat", "nbgrader", "jupyterlab"}
MOST_FILES = 16
ONE_FILE_A_LESSON = {"mmalab/exercises", "tests/support/answers"}


@pytest.fixture(scope="module")
def imports():
    """Each (importer, imported) pair, without the public names' table and the mixin's late import."""
    graph = import_graph("mmalab")
    del graph["mmalab"]
    return [
        (importer, imported)
        for importer, names in graph.items()
        for imported in names
        if not (importer == "mmalab.display" and within(imported, "mmalab.views"))
    ]


def part_of(module):
    return module.split(".")[1]


def test_a_part_imports_only_from_the_layers_above_it(imports):
    crossing = [(a, b) for a, b in imports if b.startswith("mmalab.") and part_of(a) != part_of(b)]
    assert crossing
    assert not [(a, b) for a, b in crossing if LEVELS[part_of(b)] >= LEVELS[part_of(a)]]


def test_no_modules_import_one_another_in_a_circle(imports):
    order = TopologicalSorter()
    for importer, imported in imports:
        order.add(importer, imported)
    assert list(order.static_order())  # raises CycleError, which lists the circle


def test_no_folders_import_one_another_in_a_circle(imports):
    order = TopologicalSorter()
    for importer, imported in imports:
        a, b = importer.split("."), imported.split(".")
        depth = next((i for i, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), None)
        if depth:  # two neighbours in one folder, each a module or a folder
            order.add(".".join(a[: depth + 1]), ".".join(b[: depth + 1]))
    assert list(order.static_order())


def test_the_core_reaches_the_simulator_through_one_module(imports):
    doors = {a for a, b in imports if within(a, *CORE) and within(b, "mmalab.sim")}
    assert doors == {"mmalab.launch.backends.simulator"}


def test_only_the_course_imports_jupyter(imports):
    assert not [(a, b) for a, b in imports if b in JUPYTER and not within(a, *COURSE)]


def test_no_folder_has_more_than_sixteen_python_files():
    folders = defaultdict(list)
    for path in [*ROOT.glob("mmalab/**/*.py"), *ROOT.glob("tests/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]:
        folders[path.parent.relative_to(ROOT).as_posix()].append(path.name)
    assert {name for name, files in folders.items() if len(files) > MOST_FILES} <= ONE_FILE_A_LESSON


def test_no_two_classes_have_one_name():
    homes = defaultdict(list)
    for module, tree in modules("mmalab").items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert not {name: found for name, found in homes.items() if len(found) > 1}


def test_tests_share_code_only_through_support():
    shared = [(a, b) for a, names in import_graph("tests").items() for b in names if within(b, "tests")]
    assert shared
    assert not [(a, b) for a, b in shared if not within(b, "tests.support")]


def test_importing_and_looking_up_a_layout_load_nothing_heavy():
    code = """
import sys, mmalab as ml
ml.instruction("mma.m16n8k16.row.col.f32.f16.f16.f32").a.elements(5), ml.Kernel
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"numba", "cupy", "matplotlib", "mmalab.sim", *JUPYTER}


@pytest.mark.parametrize("name", ml.__all__)
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(ml, name).__doc__


def test_the_stub_gives_type_checkers_every_public_name():
    stub = {}
    exec((ROOT / "mmalab" / "__init__.pyi").read_text("utf-8"), stub)
    assert {name: value for name, value in stub.items() if not name.startswith("__")} == {
        name: getattr(ml, name) for name in ml.__all__
    }
