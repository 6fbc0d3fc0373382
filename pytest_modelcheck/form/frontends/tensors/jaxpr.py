"""Lower a jaxpr to our graph."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from ..verification import CannotTrace
from . import terms
from .base import site_among
from .terms import Builder, Rule, Terms, accumulated, apply, reduced, rule, where

# Primitives that only wrap another jaxpr. A custom gradient leaves the value as it is.
_CALLS = frozenset(
    {"jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint"}
)


def lower(closed: Any, inputs: Sequence[Any], builder: Builder, *, has_sites: bool = True) -> list[Any]:
    """The outputs of a jaxpr: `Terms`, or arrays where no input reaches them."""
    outer = builder.site

    def step(equation: Any, args: list[Any]) -> Sequence[Any]:
        builder.spend(1)
        builder.site = (_site_of(equation) if has_sites else None) or outer
        return _lower_equation(equation, args, builder)

    outputs = _interpret(closed, inputs, step)
    builder.site = outer
    return outputs


def kinks(closed: Any) -> list[Any]:
    """Run a jaxpr that has no inputs, and give the differences that its maxima and minima turn on."""
    found = []

    def step(equation: Any, args: list[Any]) -> Sequence[Any]:
        if equation.primitive.name in _CALLS:
            return _interpret(_called(equation), args, step)
        if equation.primitive.name in ("max", "min"):
            found.append(args[0] - args[1])
        return _run(equation, args)

    _interpret(closed, [], step)
    return found


def _interpret(
    closed: Any, inputs: Sequence[Any], step: Callable[[Any, list[Any]], Sequence[Any]]
) -> list[Any]:
    jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(variable: Any) -> Any:
        return (
            np.asarray(variable.val, variable.aval.dtype)
            if isinstance(variable, Literal)
            else values[variable]
        )

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, step(equation, list(map(read, equation.invars))), strict=True))
    return list(map(read, jaxpr.outvars))


def _called(equation: Any) -> Any:
    return equation.params.get("jaxpr") or equation.params["call_jaxpr"]


def as_terms(value: Any, builder: Builder) -> Terms:
    return value if isinstance(value, Terms) else builder.constants(value, str(value.dtype))


def _site_of(equation: Any) -> Any:
    traceback = equation.source_info.traceback
    return traceback and site_among(zip(*traceback.raw_frames(), strict=True), jax)


def _lower_equation(equation: Any, args: list[Any], builder: Builder) -> Sequence[Any]:
    name, options = equation.primitive.name, equation.params
    # `x.at[i].apply(f)` is a scatter with a function of its own.
    if name == "scatter" and options["update_jaxpr"] is not None:
        raise CannotTrace("it applies a function at an index")
    if equation.effects:
        raise CannotTrace("it prints, or calls back into Python")
    if name in _CALLS:
        # JAX keeps the traces of its own functions, with the frames of whoever called them first.
        inner = _called(equation)
        source = getattr(inner, "jaxpr", inner).debug_info.func_filename or ""
        return lower(inner, args, builder, has_sites=not source.startswith(jax.__path__[0]))
    if name in _CONTROL:
        return _CONTROL[name](args, builder, **options)
    if not any(isinstance(arg, Terms) for arg in args):
        return _run(equation, args)
    if name in _MOVES:
        return _moved(equation, args, builder)
    operands = [as_terms(arg, builder) for arg in args]
    dtype = str(equation.outvars[0].aval.dtype)
    if name in _ELEMENTWISE:
        return [_ELEMENTWISE[name](*operands).astype(dtype)]
    if name in _WITH_OPTIONS:
        return [_WITH_OPTIONS[name](*operands, **options).astype(dtype)]
    raise CannotTrace(f"it calls JAX's {name}")


def _run(equation: Any, args: Sequence[Any]) -> list[Any]:
    result = equation.primitive.bind(*args, **equation.params)
    return list(result) if equation.primitive.multiple_results else [result]


def _moved(equation: Any, args: list[Any], builder: Builder) -> list[Terms]:
    places = _MOVES[equation.primitive.name] or range(len(args))
    if any(isinstance(arg, Terms) for place, arg in enumerate(args) if place not in places):
        raise CannotTrace("it indexes with an argument")

    def move(labels: list[Any]) -> list[Any]:
        given = dict(enumerate(args)) | {i: x.astype(np.float32) for i, x in zip(places, labels, strict=True)}
        return [np.asarray(result) for result in _run(equation, list(given.values()))]

    return terms.rearranged(move, [as_terms(args[place], builder) for place in places])


def _element(value: Any, index: int) -> Any:
    return value.like(value.nodes[index]) if isinstance(value, Terms) else np.asarray(value)[index]


def _stacked(parts: Sequence[Any], builder: Builder) -> Any:
    if not any(isinstance(part, Terms) for part in parts):
        return np.stack(parts)
    rows = [as_terms(part, builder) for part in parts]
    return rows[0].like(np.stack([row.nodes for row in rows]))


def _scan(args: list[Any], builder: Builder, *, jaxpr: Any, length: int, **options: Any) -> list[Any]:
    first, count = options["num_consts"], options["num_carry"]
    constants, carry, scanned = args[:first], args[first : first + count], args[first + count :]
    rows = {}
    for index in reversed(range(length)) if options["reverse"] else range(length):
        results = lower(jaxpr, [*constants, *carry, *(_element(x, index) for x in scanned)], builder)
        carry, rows[index] = results[:count], results[count:]
    columns = zip(*(rows[index] for index in range(length)), strict=True)
    return [*carry, *(_stacked(column, builder) for column in columns)]


def _while(args: list[Any], builder: Builder, **options: Any) -> list[Any]:
    first, second = options["cond_nconsts"], options["cond_nconsts"] + options["body_nconsts"]
    carry = args[second:]
    while True:
        (goes_on,) = lower(options["cond_jaxpr"], [*args[:first], *carry], builder)
        if isinstance(goes_on, Terms):
            raise CannotTrace("it loops until a condition on its arguments is met")
        if not goes_on:
            return carry
        carry = lower(options["body_jaxpr"], [*args[first:second], *carry], builder)


def _cond(args: list[Any], builder: Builder, *, branches: Sequence[Any], **_: Any) -> list[Any]:
    index, *operands = args
    if not isinstance(index, Terms):
        return lower(branches[int(index)], operands, builder)
    results = [[as_terms(x, builder) for x in lower(branch, operands, builder)] for branch in branches]
    return [_select(index, *cases) for cases in zip(*results, strict=True)]


def _select(index: Terms, *cases: Terms) -> Terms:
    if len(cases) == 2:
        return where(index, cases[1], cases[0])
    others = list(enumerate(cases))[1:]
    return reduce(lambda rest, case: where(apply("equal", index, case[0]), case[1], rest), others, cases[0])


def _dot_general(
    a: Terms, b: Terms, *, dimension_numbers: Any, preferred_element_type: Any, **_: Any
) -> Terms:
    def as_matrices(x: Terms, summed: Sequence[int], batch: Sequence[int]) -> tuple[Any, list[int]]:
        kept = [axis for axis in range(x.ndim) if axis not in (*summed, *batch)]
        sizes = [int(np.prod([x.shape[axis] for axis in group])) for group in (batch, kept, summed)]
        nodes = x.astype(str(preferred_element_type or a.dtype)).nodes.transpose(*batch, *kept, *summed)
        return nodes.reshape(sizes), [x.shape[axis] for axis in kept]

    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers
    (left, kept_a), (right, kept_b) = as_matrices(a, summed_a, batch_a), as_matrices(b, summed_b, batch_b)
    like = a.astype(str(preferred_element_type or a.dtype)).like
    product = terms.matmul(like(left), like(right.swapaxes(1, 2)))
    return like(product.nodes.reshape([*(a.shape[axis] for axis in batch_a), *kept_a, *kept_b]))


def _broadcast(x: Terms, *, shape: Sequence[int], broadcast_dimensions: Sequence[int], **_: Any) -> Terms:
    new_axes = [axis for axis in range(len(shape)) if axis not in broadcast_dimensions]
    return x.like(np.broadcast_to(np.expand_dims(x.nodes, new_axes), shape))


def _slice(x: Terms, *, start_indices: Any, limit_indices: Any, strides: Any) -> Terms:
    return x.like(x.nodes[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))])


def _reshape(x: Terms, *, new_sizes: Sequence[int], dimensions: Any, **_: Any) -> Terms:
    return x.like((x.nodes if dimensions is None else x.nodes.transpose(dimensions)).reshape(new_sizes))


def _round(x: Terms, *, rounding_method: Any) -> Terms:
    if rounding_method != jax.lax.RoundingMethod.TO_NEAREST_EVEN:
        raise CannotTrace("it rounds halves away from zero")
    return apply("rint", x)


def _reduction(op: str) -> Rule:
    return lambda x, *, axes, **_: reduced(op, x, axes)


def _cumulative(op: str) -> Rule:
    def lowered(x: Terms, *, axis: int, reverse: bool) -> Terms:
        flipped = (axis,) if reverse else ()
        return x.like(np.flip(accumulated(op, x.like(np.flip(x.nodes, flipped)), axis).nodes, flipped))

    return lowered


_CONTROL: dict[str, Callable[..., list[Any]]] = {"scan": _scan, "while": _while, "cond": _cond}
_ELEMENTWISE: dict[str, Rule] = {
    **terms.ELEMENTWISE,
    **terms.COMPARISONS,
    **terms.BITWISE,
    **dict.fromkeys(("convert_element_type", "stop_gradient", "copy", "device_put", "stage"), lambda x: x),
    "add_any": rule("add"),
    "max": rule("maximum"),
    "min": rule("minimum"),
    "rem": terms.fmod,
    "square": lambda x: apply("power", x, 2),
    "cbrt": rule("cbrt"),
    "logistic": rule("expit"),
    "erf_inv": rule("erfinv"),
    "is_finite": rule("isfinite"),
    "regularized_incomplete_beta": rule("betainc"),
    "bessel_i0e": lambda x: apply("ive", 0, x),
    "bessel_i1e": lambda x: apply("ive", 1, x),
    "clamp": lambda low, x, high: apply("minimum", apply("maximum", x, low), high),
    "select_n": _select,
}
_FOLDS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
_WITH_OPTIONS: dict[str, Rule] = {
    **{f"reduce_{name}": _reduction(op) for name, op in _FOLDS.items()},
    **{f"cum{name}": _cumulative(op) for name, op in _FOLDS.items()},
    "reduce_and": lambda x, *, axes: reduced("logical_and", terms.truths(x), axes),
    "reduce_or": lambda x, *, axes: reduced("logical_or", terms.truths(x), axes),
    "cumlogsumexp": _cumulative("logaddexp"),
    "integer_pow": lambda x, *, y: terms.power(x, x.builder.constants(y, x.dtype)),
    "round": _round,
    "dot_general": _dot_general,
    # The commonest moves are done in numpy, since JAX compiles a primitive anew for each shape.
    "broadcast_in_dim": _broadcast,
    "slice": _slice,
    "reshape": _reshape,
    "squeeze": lambda x, *, dimensions: x.like(x.nodes.squeeze(tuple(dimensions))),
    "transpose": lambda x, *, permutation: x.like(x.nodes.transpose(permutation)),
    "concatenate": lambda *xs, dimension: xs[0].like(np.concatenate([x.nodes for x in xs], dimension)),
}
# Other primitives that only move elements, with the places of the operands that they move. None means all.
_MOVES: dict[str, tuple[int, ...] | None] = {
    **dict.fromkeys(("rev", "split", "stack", "unstack", "tile", "pad")),
    "gather": (0,),
    "dynamic_slice": (0,),
    "dynamic_update_slice": (0, 1),
    "scatter": (0, 2),
}
