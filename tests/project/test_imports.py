"""Imports run one way, use only what other libraries make public, and wait until they are needed."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

import pytest

PACKAGE = "pytest_modelcheck"
ROOT = Path(__file__).parents[2]

CORE = {
    "check",
    "result",
    "errors",
    "time_limit",
    "progress",
    "native_threads",
    "global_seeds",
    "domains",
    "tables",
}
MAY_IMPORT = {
    "__init__": CORE | {"runner", "form", "simulation"},
    "plugin": CORE | {"runner", "report"},
    "runner": CORE | {"defaults"},
    "defaults": CORE | {"form", "simulation"},
    "report": {"result", "errors", "progress"},
    "form": CORE,
    "simulation": CORE,
    "domains": {"errors", "tables"},
    "tables": {"errors", "domains"},
    "check": {"result", "errors"},
    "result": set(),
    "errors": set(),
    "time_limit": set(),
    "progress": set(),
    "native_threads": set(),
    "global_seeds": set(),
}
# Results and experiments display themselves, so these reach `report` from inside a method.
DISPLAYS = ("result.py", "simulation/experiments/")


class Import(NamedTuple):
    file: str
    name: str
    is_lazy: bool


def imports_in(source, file):
    package = ".".join([PACKAGE, *Path(file).parent.parts])

    def walk(node, is_lazy):
        if isinstance(node, ast.Import):
            yield from (Import(file, alias.name, is_lazy) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (Import(file, f"{module}.{alias.name}", is_lazy) for alias in node.names)
        for child in ast.iter_child_nodes(node):
            yield from walk(child, is_lazy or isinstance(node, ast.FunctionDef))

    return list(walk(ast.parse(source), is_lazy=False))


def is_display(found):
    return found.name.startswith(f"{PACKAGE}.report") and found.is_lazy and found.file.startswith(DISPLAYS)


def circle_among(sources):
    """Modules that import each other in a circle, lazily or for typing too, or None."""
    modules = {
        file: ".".join([PACKAGE, *Path(file).with_suffix("").parts]).removesuffix(".__init__")
        for file in sources
    }
    known = set(modules.values())
    needs = {
        modules[file]: {
            each.name if each.name in known else each.name.rpartition(".")[0]
            for each in imports_in(source, file)
            if not is_display(each)
        }
        for file, source in sources.items()
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def package_sources():
    files = (ROOT / PACKAGE).rglob("*.py")
    return {path.relative_to(ROOT / PACKAGE).as_posix(): path.read_text("utf-8") for path in files}


def is_allowed(found):
    library, *parts = found.name.split(".")
    if library != PACKAGE:
        return not any(part.startswith("_") and not part.endswith("__") for part in (library, *parts))
    own, other = Path(found.file).parts[0].removesuffix(".py"), parts[0] if parts else "__init__"
    return other == own or other in MAY_IMPORT[own] or is_display(found)


def newly_imported(script):
    """The modules that a script loads in a fresh interpreter that has pytest."""
    program = f"import sys, pytest\nbefore = set(sys.modules)\n{script}\nprint(*set(sys.modules) - before)"
    done = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, check=True)
    return set(done.stdout.split())


def test_imports_run_one_way_and_are_public():
    found = [each for file, source in package_sources().items() for each in imports_in(source, file)]
    assert Import("runner.py", f"{PACKAGE}.check.Check", is_lazy=False) in found
    assert [each for each in found if not is_allowed(each)] == []


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("form/checks/limit.py", "from ...simulation import Study"),
        ("simulation/study.py", "def later():\n    from .. import form"),
        ("simulation/study.py", "import pytest_modelcheck.plugin"),
        ("report/text.py", "from ..form.model import Model"),
        ("result.py", "from .report import text"),
        ("plugin/gate.py", "from _pytest.nodes import Item"),
        ("form/model.py", "from scipy.stats import _stats_py"),
    ],
)
def test_a_wrong_import_is_noticed(file, source):
    assert [is_allowed(each) for each in imports_in(source, file)] == [False]


def test_no_imports_form_a_circle():
    assert circle_among(package_sources()) is None


@pytest.mark.parametrize(
    "source",
    [
        "from .a import x",
        "from . import a",
        "def later():\n    from .a import x",
        "if TYPE_CHECKING:\n    from .a import X",
        "import pytest_modelcheck.form.a",
    ],
)
def test_a_circle_is_noticed(source):
    assert circle_among({"form/a.py": "from .b import y", "form/b.py": source})
    assert not circle_among({"form/a.py": "", "form/b.py": source})


def test_loading_the_plugin_imports_only_itself():
    hooks = {f"{PACKAGE}.plugin.{name}" for name in ("dormant", "options", "returned")}
    assert newly_imported(f"import {PACKAGE}.plugin") == {PACKAGE, f"{PACKAGE}.plugin", *hooks}


def test_declaring_checks_imports_no_slow_library():
    loaded = newly_imported(
        """
import pytest_modelcheck as mc

mc.limit("price", float("inf"), equals=0)
mc.units("item/week", price="USD")
mc.reduces_to(lambda a: a, when={"b": 0})
mc.finite(), mc.between(0, 1), mc.decreasing("price"), mc.accurate(), mc.identifiable("a", "b")
mc.unbiased(), mc.consistent(), mc.variance_rate(-1), mc.coverage(), mc.power(), mc.learns_teacher()
mc.robust(mc.outliers(0.05))
"""
    )
    assert f"{PACKAGE}.simulation" in loaded
    assert not loaded & {"sympy", "pint", "scipy.stats", "matplotlib", "pandas", "sklearn", "distributed"}
