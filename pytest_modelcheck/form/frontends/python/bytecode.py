"""Read a function's instructions, in the same way on every version of Python."""

import dis
from collections.abc import Iterator, Sequence
from types import CodeType

_JUMPS = frozenset({*dis.hasjrel, *dis.hasjabs})
# A `with` may swallow what is raised inside it.
_WAYS_OUT = ("RETURN", "YIELD", "RERAISE", "BEFORE_WITH", "LOAD_SPECIAL")
# An instruction has one byte for the place of its constant.
_MOST_CONSTANTS = 256


def codes(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def with_all_constants(code: CodeType) -> CodeType:
    """The same code with each number in `co_consts`. From Python 3.14, small integers are in instructions."""
    text, constants, places = bytearray(code.co_code), list(code.co_consts), dict[int, int]()
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_SMALL_INT" and len(constants) < _MOST_CONSTANTS:
            if step.argval not in places:
                places[step.argval] = len(constants)
                constants.append(step.argval)
            text[step.offset : step.offset + 2] = dis.opmap["LOAD_CONST"], places[step.argval]
    return code.replace(co_code=bytes(text), co_consts=tuple(constants)) if places else code


def instructions_that_matter(code: CodeType) -> list[dis.Instruction]:
    """All but those that lead straight to a `raise`: whatever they do, such as word a message, it raises."""
    kept, is_doomed = [], False
    for step in reversed(list(dis.get_instructions(code))):
        if step.opname == "RAISE_VARARGS":
            is_doomed = True
        elif step.opcode in _JUMPS or step.opname.startswith(_WAYS_OUT):
            is_doomed = False
        is_kept = not is_doomed or step.opname in ("RAISE_VARARGS", "PUSH_EXC_INFO")
        if is_kept and step.opname != "EXTENDED_ARG":
            kept.append(step)
    return kept[::-1]


def asks_for_own_class(steps: Sequence[dis.Instruction], place: int) -> bool:
    """Whether this is the `type` of `type(self)`, or the attribute of `self.__class__`."""

    def is_self(step: dis.Instruction) -> bool:
        return step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and step.argval == "self"

    step = steps[place]
    if (step.opname, step.argval) == ("LOAD_GLOBAL", "type"):
        return is_self(steps[place + 1]) and steps[place + 2].opname in ("PRECALL", "CALL")
    return step.argval == "__class__" and is_self(steps[place - 1]) and not step.is_jump_target


def last_operand(steps: Sequence[dis.Instruction], place: int) -> tuple[dis.Instruction, list[str]] | None:
    """For an operand such as `a.b.c`, the instruction that loads `a`, and the attributes. None at a join."""
    start = place - 1
    while steps[start].opname == "LOAD_ATTR":
        start -= 1
    if any(step.is_jump_target for step in steps[start + 1 : place + 1]):
        return None
    return steps[start], [step.argval for step in steps[start + 1 : place]]
