"""No edit gives a stale result. Each changes only rare replicates, so one refit cannot be what notices."""

import importlib
import os
import shutil
import sqlite3
import statistics
import sys
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pytest_modelcheck as mc

STUDY = """
import numpy as np, pytest_modelcheck as mc
from pathlib import Path
HERE = Path(__file__).parent
{setup}

def make(argument):
    def fit(x):
        if x[0] > 1.5:
            {rare}
        return x.mean()

    return mc.Study(lambda rng, n: rng.normal(size=n), fit, truth=0)
"""
HELPER = {"helper.py": "def value():\n    return @"}
INNER = {"inner.py": "def value():\n    return @"}
PACKAGE = {"package/__init__.py": "", "package/deep.py": "def value():\n    return @"}
TEXT = {"data/value.txt": "@"}
READ = '(HERE / "data" / "value.txt").read_text()'
COMPUTED = '(HERE / "data" / "txt.eulav"[::-1])'


def edit(rare, setup="", files=None):
    """Each `@` is 0 before the edit and 7 after it. So are the variable SHIFT and the fixture `argument`.

    A null character stands for a real `@`.
    """
    return {"study.py": STUDY.format(setup=setup, rare=rare), **(files or {})}


EDITS = {
    "a rare branch": edit("return @"),
    "a constant": edit("return SHIFT", "SHIFT = @"),
    "a fixture": edit("return argument"),
    "an element of an array": edit("return TABLE[500]", "TABLE = np.zeros(1000)\nTABLE[500] = argument = @"),
    "a cell of a frame": edit(
        "return FRAME.x[1]", "import pandas as pd\nFRAME = pd.DataFrame({'x': [1, @]})"
    ),
    "a default": edit("return value()", "def value(shift=@):\n    return shift"),
    "a partial": edit("return value()", "import functools\nvalue = functools.partial(float, @)"),
    "a decorated function": edit("return value()", "\0np.vectorize\ndef value(x=0):\n    return @"),
    "a base class": edit(
        "return Child().value()",
        "from helper import Base\nclass Child(Base): pass",
        {"helper.py": "class Base:\n    def value(self):\n        return @"},
    ),
    "a helper": edit("return value()", "from helper import value", HELPER),
    "a helper's helper": edit(
        "return helper.outer()",
        "import helper",
        {"helper.py": "import inner\ndef outer():\n    return inner.value()", **INNER},
    ),
    "a submodule": edit("return package.deep.value()", "import package.deep", PACKAGE),
    "a lazy import": edit("from helper import value; return value()", "", HELPER),
    "a lazy import that was already loaded": edit(
        "from package import deep; return deep.value()", "import package.deep", PACKAGE
    ),
    "a lazy relative import": edit(
        "return outer()",
        "from package.top import outer",
        {"package/top.py": "def outer():\n    from .deep import value\n    return value()", **PACKAGE},
    ),
    "an import by a computed name": edit(
        "return importlib.import_module('repleh'[::-1]).value()", "import importlib", HELPER
    ),
    "a loaded module by a computed name": edit(
        "return importlib.import_module('repleh'[::-1]).value()", "import importlib, helper", HELPER
    ),
    "an attribute by a computed name": edit(
        "return getattr(helper, 'eulav'[::-1])()",
        "import helper",
        {"helper.py": "from inner import value", **INNER},
    ),
    "a global by a computed name": edit(
        "return globals()['eulav'[::-1]]()", "from helper import value", HELPER
    ),
    "a registry that another module fills": edit(
        "return registry.known['a']()",
        "import registry, plugin",
        {"registry.py": "known = {}", "plugin.py": "import registry\nregistry.known['a'] = lambda: @"},
    ),
    "a name in a formula": edit(
        "return pd.DataFrame({'x': [0.0]}).eval(FORMULA)[0]",
        "import pandas as pd\nfrom helper import SHIFT\nFORMULA = 'x + \0SHIFT'",
        {"helper.py": "SHIFT = @"},
    ),
    "the helper of a function in a pickle": edit(
        "return pickle.loads(b'chelper\\nouter\\n.')()",
        "import pickle, helper",
        {"helper.py": "import inner\ndef outer():\n    return inner.value()", **INNER},
    ),
    "a patch to a library": edit(
        "return statistics.mode([0])",
        "import statistics, patches",
        {"patches.py": "import statistics\nstatistics.mode = lambda data: @"},
    ),
    "a data file": edit(f"return float({READ})", "", TEXT),
    "a file of a computed name": edit(f"return np.loadtxt({COMPUTED})", "", TEXT),
    "a file in the working folder": edit("return np.loadtxt('data/' + 'txt.eulav'[::-1])", "", TEXT),
    "a package's own data": edit(
        "return float(pkgutil.get_data('package', 'txt.eulav'[::-1]))",
        "import pkgutil",
        {"package/__init__.py": "", "package/value.txt": "@"},
    ),
    "a file read at import": edit("return SHIFT", f"SHIFT = float({READ})", TEXT),
    "a file read once and remembered": edit(
        "return load()",
        f"import functools\nload = functools.cache(lambda: np.loadtxt({COMPUTED}))\nload()",
        TEXT,
    ),
    "a file that appears": edit("return 7 * (HERE / f'flag{3 + 4}').exists()", "", {"flag@": ""}),
    "a file in a folder that is listed": edit(
        "return len(os.listdir(HERE / 'd')[0]) * int(os.listdir(HERE / 'd')[0])", "import os", {"d/@": ""}
    ),
    "a file that native code reads": edit(
        "return pq.read_table(f'{HERE}/{SUFFIX[::-1]}')['x'][0].as_py()",
        "import pyarrow.parquet as pq\nSUFFIX = 'teuqrap.a'",
        {"a.parquet": "@"},
    ),
    "a database": edit(
        "with closing(connect(HERE / 'bd.a'[::-1])) as db: return db.execute(QUERY).fetchone()[0]",
        "from sqlite3 import connect\nfrom contextlib import closing\nQUERY = 'select x from t'",
        {"a.db": "@"},
    ),
    "a variable": edit("return float(os.getenv('TFIHS'[::-1]))", "import os"),
    "a variable read at import": edit("return SHIFT", "import os\nSHIFT = float(os.environ['SHIFT'])"),
    "a variable read at a lazy import": edit(
        "import helper; return helper.VALUE",
        "",
        {"helper.py": "import os\nVALUE = float(os.getenv('TFIHS'[::-1]))"},
    ),
    "a library's version": edit(
        "return library.value()",
        "import library",
        {"library.py": HELPER["helper.py"], "library-1.@.dist-info/RECORD": "library.py,,"},
    ),
    "a library installed again under its version": edit(
        "return library.value()",
        "import library",
        {"library.py": HELPER["helper.py"], "library-1.0.dist-info/RECORD": "library.py,sha256=@,1"},
    ),
}


class Project:
    """A folder of code. Each run imports it afresh, as a new process would."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.cache, self._monkeypatch = folder / "project", folder / "cache", monkeypatch
        self.shift = 0

    def write(self, files, shift):
        self.shift = shift
        self._monkeypatch.setenv("SHIFT", str(shift))
        self._monkeypatch.chdir(self.folder.parent)
        shutil.rmtree(self.folder, ignore_errors=True)
        for name, text in files.items():
            path = self.folder / name.replace("@", str(shift))
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".parquet":
                pq.write_table(pa.table({"x": [shift]}), path)
            elif path.suffix == ".db":
                with closing(sqlite3.connect(path)) as database:
                    database.execute(f"create table t as select {shift} as x")
            else:
                path.write_text(text.replace("@", str(shift)).replace("\0", "@"))

    def run(self, **options):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.folder)
            patch.syspath_prepend(self.folder)
            patch.setattr(sys, "dont_write_bytecode", True)
            patch.setattr(statistics, "mode", statistics.mode)
            try:
                study = importlib.import_module("study").make(self.shift)
                return mc.run(study, mc.unbiased(0.5, replicates=100), **{"workers": 1, **options})[0]
            finally:
                for name, module in list(sys.modules.items()):
                    if str(vars(module).get("__file__")).startswith(str(self.folder)):
                        del sys.modules[name]


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)


def test_the_replicate_that_is_fitted_again_takes_no_rare_branch():
    assert mc.Study(lambda rng, n: rng.normal(size=n), np.mean).data(100, 0)[0] < 1.5


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_gives_no_stale_result(project, name):
    project.write(EDITS[name], 0)
    before = project.run(cache=project.cache)
    assert "not cached" not in before.message
    assert project.run(cache=project.cache).cached_fits == before.fits
    project.write(EDITS[name], 7)
    after = project.run(cache=project.cache)
    assert before.message != after.message == project.run().message


@pytest.mark.parametrize("name", ["a helper", "a file of a computed name", "a file read once and remembered"])
def test_an_edit_to_what_workers_read_gives_no_stale_result(project, name):
    project.write(EDITS[name], 0)
    before = project.run(cache=project.cache, workers=2)
    assert project.run(cache=project.cache).cached_fits == before.fits
    project.write(EDITS[name], 7)
    assert before.message != project.run(cache=project.cache).message


@pytest.mark.parametrize(
    "name", ["a helper's helper", "a lazy import", "a data file", "a file of a computed name"]
)
def test_a_fresh_checkout_in_another_folder_keeps_it_and_is_itself_watched(project, name):
    project.write(EDITS[name], 0)
    before = project.run(cache=project.cache)
    project.folder = project.folder.with_name("elsewhere")
    project.write({**EDITS[name], "unrelated.py": "x = 1"}, 0)
    assert project.run(cache=project.cache).cached_fits == before.fits
    project.write(EDITS[name], 7)
    assert project.run(cache=project.cache).cached_fits == 0


def test_an_edit_that_the_study_cannot_reach_keeps_it(project):
    files = edit("return package.deep.value()", "import package.deep, package.other, unrelated", PACKAGE)
    project.write({**files, "package/other.py": "x = 1", "unrelated.py": "x = 1", "notes.txt": "a"}, 0)
    before = project.run(cache=project.cache)
    files["package/deep.py"] = "# a comment\n\n" + files["package/deep.py"]
    project.write({**files, "package/other.py": "x = 2", "unrelated.py": "x = 2", "notes.txt": "b"}, 0)
    os.environ["SHIFT"] = "1"
    assert project.run(cache=project.cache).cached_fits == before.fits
