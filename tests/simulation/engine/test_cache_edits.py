"""No edit gives a stale result. Each changes only rare replicates, so one refit cannot be what notices."""

import decimal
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
import sklearn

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
    "a case of singledispatch": edit(
        "return value(1)",
        "from helper import value\nimport cases",
        {
            "helper.py": "import functools\nvalue = functools.singledispatch(lambda x: x)",
            "cases.py": "from helper import value\nvalue.register(int, lambda x: @)",
        },
    ),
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
    "a function that a library finds by its name": edit(
        "return pydoc.locate('helper.outer')()",
        "import pydoc, helper",
        {"helper.py": "import inner\ndef outer():\n    return inner.value()", **INNER},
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
    "a folder that pyarrow reads": edit(
        "return pq.read_table(HERE / 'parts')['x'][0].as_py()",
        "import pyarrow.parquet as pq",
        {"parts/year=1/a.parquet": "@"},
    ),
    "a file that joins a pattern of polars": edit(
        "return pl.scan_parquet(f'{HERE}/parts/7*.' + 'teuqrap'[::-1]).collect()['x'].sum()",
        "import polars as pl",
        {"parts/70.parquet": "0", "parts/@.parquet": "@"},
    ),
    "a dataset that the study holds": edit(
        "return DATA.to_table()['x'][0].as_py()",
        "import pyarrow.dataset as ds\nDATA = ds.dataset(HERE / 'parts')",
        {"parts/a.parquet": "@"},
    ),
    "a file that a booster reads": edit(
        "return lgb.Dataset(f'{HERE}/rows.csv', params={'verbose': -1}).construct().get_label()[0]",
        "import lightgbm as lgb",
        {"rows.csv": "@,1\n0,2\n"},
    ),
    "a numbered file that a booster reads": edit(
        "return lgb.Dataset(f'folds/f{x.size}.csv', params={'verbose': -1}).construct().get_label()[0]",
        "import lightgbm as lgb",
        {"folds/f100.csv": "@,1\n0,2\n"},
    ),
    "a database opened by its URI": edit(
        "return connect(f'file:{HERE}/' + 'bd.a'[::-1] + '?mode=ro', uri=True).execute(QUERY).fetchone()[0]",
        "from sqlite3 import connect\nQUERY = 'select x from t'",
        {"a.db": "@"},
    ),
    "a file that a query names": edit(
        """return connect(':memory:').execute("attach 'data/a.db' as a").execute(QUERY).fetchone()[0]""",
        "from sqlite3 import connect\nQUERY = 'select x from a.t'",
        {"data/a.db": "@"},
    ),
    "a setting of scikit-learn": edit(
        "return 7 * sklearn.get_config()['assume_finite']",
        "import sklearn, conftest",
        {"conftest.py": "import sklearn\nsklearn.set_config(assume_finite=bool(@))"},
    ),
    "the precision of decimals": edit(
        "return len(str(decimal.Decimal(1) / 3))",
        "import decimal, conftest",
        {"conftest.py": "import decimal\ndecimal.getcontext().prec = 28 + @"},
    ),
    "a patch that is no function": edit(
        "return statistics.mode()",
        "import statistics, patches",
        {"patches.py": "import statistics, functools\nstatistics.mode = functools.partial(float, @)"},
    ),
    "a cell that a tool runs as the main module": edit(
        "return value()",
        "cell = {'__name__': '__main__'}\nexec(open('cell.txt').read(), cell)\nvalue = cell.pop('value')",
        {"cell.txt": "def value():\n    return inner()\ndef inner():\n    return @"},
    ),
    "code generated among a library's globals": edit(
        "return value()",
        "from helper import value",
        {"helper.py": "import numpy as np\nvalue = eval('lambda: @', dict(vars(np)))"},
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
                pq.write_table(pa.table({"x": [int(text.replace("@", str(shift)))]}), path)
            elif path.suffix == ".db":
                with closing(sqlite3.connect(path)) as database:
                    database.execute(f"create table t as select {shift} as x")
            else:
                path.write_text(text.replace("@", str(shift)).replace("\0", "@"))

    def run(self, **options):
        with self._monkeypatch.context() as patch, sklearn.config_context(), decimal.localcontext():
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


def test_a_file_that_only_the_old_checkout_still_has_is_missed(project):
    files = edit("return 7 * (HERE / f'flag{3 + 4}').exists()", "", {"flag@": ""})
    project.write(files, 7)
    before = project.run(cache=project.cache)
    project.folder = project.folder.with_name("elsewhere")
    project.write({"study.py": files["study.py"]}, 7)
    assert before.message != project.run(cache=project.cache).message


def test_a_change_that_is_still_in_the_log_of_a_database_is_seen(project):
    project.write(EDITS["a database"], 0)
    with closing(sqlite3.connect(project.folder / "a.db", isolation_level=None)) as writer:
        writer.execute("pragma journal_mode=wal")
        before = project.run(cache=project.cache)
        assert project.run(cache=project.cache).cached_fits == before.fits
        writer.execute("update t set x = 7")
        assert before.message != project.run(cache=project.cache).message


def test_a_method_called_eval_does_not_reach_every_module(project):
    setup = "import unrelated, threading\nLOCK = threading.Lock()\nclass Net:\n    eval = modules = float"
    files = edit("return Net().eval() + Net().modules()", setup)
    project.write({**files, "unrelated.py": "x = 1"}, 0)
    before = project.run(cache=project.cache)
    project.write({**files, "unrelated.py": "x = 2"}, 0)
    assert project.run(cache=project.cache).cached_fits == before.fits


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (
            edit(
                "return ROWS.collect()['x'][0]",
                "import polars as pl\nROWS = pl.scan_parquet(HERE / 'a.parquet')",
                {"a.parquet": "@"},
            ),
            "a lazy frame",
        ),
        (edit("return 0 if x.size else pl.scan_csv('s3://b/a.csv')", "import polars as pl"), "at s3://"),
        (edit("if not x.size: import psycopg2"), "psycopg2"),
    ],
)
def test_what_native_code_reads_out_of_sight_is_not_kept(project, files, reason):
    project.write(files, 0)
    project.run(cache=project.cache)
    again = project.run(cache=project.cache)
    assert again.cached_fits == 0
    assert "not cached" in again.message and reason in again.message


def test_a_file_in_a_temporary_folder_of_pytest_counts_by_its_content(project, tmp_path_factory):
    def run(shift):
        project.shift = tmp_path_factory.mktemp("fixture") / "first.txt"
        project.shift.with_stem("tsrif").write_text(str(shift))
        return project.run(cache=project.cache)

    project.write(edit("return float(argument.with_stem(argument.stem[::-1]).read_text())"), 0)
    before = run(0)
    assert run(0).cached_fits == before.fits
    assert run(7).message != before.message
