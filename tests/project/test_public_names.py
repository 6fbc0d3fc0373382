import ast
import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import pytest_modelcheck as mc

ROOT = Path(__file__).parents[2]


def test_type_checkers_see_the_names_that_load():
    stub = ast.parse(Path(mc.__file__).with_suffix(".pyi").read_text("utf-8"))
    assert sorted(ast.literal_eval(stub.body[-1].value)) == sorted(mc.__all__) == dir(mc)


def own_docstring(thing):
    """Neither inherited, nor the signature that a dataclass makes up."""
    text = (vars(thing).get("__doc__") if inspect.isclass(thing) else thing.__doc__) or ""
    return "" if text.startswith(f"{thing.__name__}(") else inspect.cleandoc(text)


def undocumented_parameters(thing):
    if thing in (mc.Check, mc.DeclarationError, mc.Status):  # users do not call these
        return []
    entries = re.findall(r"^([*\w, ]+?)(?: :.*)?\n    \S", own_docstring(thing), re.MULTILINE)
    listed = {name.strip("* ") for entry in entries for name in entry.split(",")}
    return [name for name in inspect.signature(thing).parameters if name not in {*listed, "self"}]


def failures_of_examples(thing):
    test = doctest.DocTestParser().get_doctest(
        own_docstring(thing), {"mc": mc, "np": np}, thing.__name__, "", 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    runner.run(test, out=report.append)
    return "".join(report) if any(example.want for example in test.examples) else "no example shows a result"


@pytest.mark.parametrize("name", mc.__all__)
def test_a_public_name_explains_each_parameter_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = getattr(mc, name)
    assert own_docstring(thing)
    assert undocumented_parameters(thing) == []
    assert failures_of_examples(thing) == ""


def test_a_poor_docstring_is_noticed():
    class Inherits(mc.finite):
        pass

    def halved(x, rounding):
        """Half of it.

        Parameters
        ----------
        x : float
            The number.

        Examples
        --------
        >>> 1 / 2
        0.4
        """

    assert not own_docstring(Inherits)
    assert undocumented_parameters(halved) == ["rounding"]
    assert "0.5" in failures_of_examples(halved)
    assert failures_of_examples(Inherits)


@pytest.mark.parametrize("name", mc.__all__)
def test_a_public_name_has_a_place_in_the_manual(name):
    pages = [page for page in ROOT.glob("docs/**/*.md") if "reference" not in page.relative_to(ROOT).parts]
    assert any(name in page.read_text("utf-8") for page in pages)
