import ast
import inspect
from pathlib import Path

import pytest

import pytest_modelcheck as mc

ROOT = Path(__file__).parents[2]


def test_type_checkers_see_the_names_that_load():
    stub = ast.parse(Path(mc.__file__).with_suffix(".pyi").read_text("utf-8"))
    assert sorted(ast.literal_eval(stub.body[-1].value)) == sorted(mc.__all__) == dir(mc)


@pytest.mark.parametrize("name", mc.__all__)
def test_a_public_name_has_a_docstring_and_a_place_in_the_manual(name):
    assert inspect.getdoc(getattr(mc, name))
    assert any(name in page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
