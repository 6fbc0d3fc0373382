import json
import os
import textwrap
from importlib import import_module

import pytest

TOYS = '''
"""A subject and checks whose verdict is whatever the test says."""

import os
from dataclasses import dataclass

import pytest_modelcheck as mc
from pytest_modelcheck.check import Check, Subject
from pytest_modelcheck.defaults import standard_checks


class Toy(Subject):
    stage = "pre"

    def __init__(self, status="passed"):
        self.status = status


standard_checks.register(Toy, lambda toy: [claim("first"), claim("second")])


class ToyStudy(Toy):
    stage = "post"


@dataclass(frozen=True)
class claim(Check):
    stage = "pre"
    name: str = "a"
    status: object = None

    def id_parts(self):
        return [self.name]

    def evaluate(self, subject, context):
        status = self.status or subject.status
        if status == "mistake":
            raise mc.DeclarationError("prize is no argument. Did you mean 'price'?")
        if callable(status):
            return status(context)
        return mc.Result(mc.Status(status), f"{self.name} is {status}\\nthe evidence")


@dataclass(frozen=True)
class simulated(claim):
    stage = "post"

    def evaluate(self, subject, context):
        if "fits" not in context.shared:
            context.shared["fits"] = True
            with open("simulations.txt", "a") as log:
                print(subject.status, os.environ.get("PYTEST_XDIST_WORKER"), file=log)
        return mc.Result(mc.Status.passed, "fine")
'''
HEADER = "import pytest\nimport pytest_modelcheck as mc\nfrom toys import *\n"


class Project:
    """A folder with one test file, in which a real pytest runs."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        pytester.makepyfile(toys=TOYS)

    def write(self, source):
        self.pytester.makepyfile(test_it=HEADER + textwrap.dedent(source))

    def run(self, *args):
        return self.pytester.runpytest(*args)

    def check(self, source, *args):
        self.write(source)
        return self.run("--modelcheck", *args)

    def ids(self, *args):
        lines = self.run("--collect-only", "-q", *args).outlines
        return [line.partition("::")[2] for line in lines if "::" in line]

    def report(self, name="report.json"):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads((self.path / name).read_text(encoding="utf-8"), parse_constant=refuse)


@pytest.fixture(scope="session")
def compiled_modules():
    """pytester forgets the modules that a run imports, and these cannot be imported twice in a process."""
    for name in ("page", "plots"):
        import_module(f"pytest_modelcheck.report.{name}")
    import_module("matplotlib.figure")


@pytest.fixture
def project(compiled_modules, pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    # Hypothesis's plugin would be most of the time of each run.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest")
    monkeypatch.setenv("PYTHONPATH", str(pytester.path), prepend=os.pathsep)
    pytester.syspathinsert()
    return Project(pytester)
