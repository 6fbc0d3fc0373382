"""What a piece of local code refers to, read from its bytecode and its source."""

import ast
import dis
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import NamedTuple


class ImportStatement(NamedTuple):
    """`module` starts with a dot for each level of a relative import."""

    module: str
    names: tuple[str, ...]


class References(NamedTuple):
    """`names` holds the globals and the attributes together."""

    globals: tuple[str, ...]
    names: frozenset[str]
    imports: tuple[ImportStatement, ...]

    def uses(self, ways: frozenset[str]) -> bool:
        """`net.eval()` is not the built-in `eval`, and `net.modules()` is not `sys.modules`."""
        found = self.names - ({"eval", "exec"} - set(self.globals))
        if "sys" not in found and "modules" not in self.globals:
            found -= {"modules"}
        return bool(found & ways)


@lru_cache(maxsize=4096)
def references_of(code: CodeType) -> References:
    """Those of the functions and classes that it defines count too."""
    globals_: dict[str, None] = {}
    names: set[str] = set()
    imports = []
    for each in _nested(code):
        names.update(each.co_names)
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for place, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                globals_[step.argval] = None
            elif step.opname == "IMPORT_NAME":
                level, imported = steps[place - 2].argval, steps[place - 1].argval
                imports.append(ImportStatement("." * level + step.argval, imported or ()))
    return References(tuple(globals_), frozenset(names), tuple(imports))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def source_digest(file: str) -> str:
    """A module's text, but for comments, layout and its tests. A compiled module counts byte for byte."""
    content = Path(file).read_bytes()
    return _syntax_digest(content) if file.endswith(".py") else hashlib.sha256(content).hexdigest()


@lru_cache(maxsize=256)
def _syntax_digest(source: bytes) -> str:
    statements = [ast.dump(each) for each in ast.parse(source).body if not _is_test(each)]
    return hashlib.sha256(repr(statements).encode()).hexdigest()


def _is_test(statement: ast.stmt) -> bool:
    """What a test puts into its study is in the key by value, so an edit to another test loses nothing."""
    return isinstance(statement, ast.FunctionDef | ast.ClassDef) and statement.name.lower().startswith("test")
