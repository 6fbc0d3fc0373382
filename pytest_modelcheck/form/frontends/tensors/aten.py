"""Lower a graph of torch's core ATen operations to ours."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx.node import map_aggregate, map_arg

from ...graph.node import Site
from ..verification import CannotTrace
from . import terms
from .terms import Builder, Operand, Rule, Terms, apply, less, reduced, rule, where


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def lower(module: Any, inputs: Sequence[Terms], builder: Builder, sites: Sequence[Site | None]) -> list[Any]:
    """The outputs of an fx module: `Terms`, or tensors where no input reaches them.

    Unused operations are lowered too, since the size of a result may have steered the code.
    """
    values: dict[Any, Any] = {}
    pending = iter(inputs)
    for place, node in enumerate(module.graph.nodes):
        builder.site = sites[place] if place < len(sites) else None
        args, options = map_arg((node.args, node.kwargs), values.__getitem__)
        if node.op == "placeholder":
            values[node] = next(pending)
        elif node.op == "get_attr":
            values[node] = operator.attrgetter(node.target)(module).detach()
        elif node.op == "output":
            return list(args[0])
        elif node.target is operator.getitem:
            values[node] = args[0][args[1]]
            if values[node] is None and node.users:  # such as the place of a maximum
                raise CannotTrace(f"it uses a further result of {node.args[0].target}")
        else:
            values[node] = _lower_call(node, args, dict(options), builder)
    raise CannotTrace("it returns nothing")


def as_terms(value: Any, builder: Builder) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    builder.spend(value.numel())
    return builder.constants(value.double().numpy(force=True), dtype_name(value.dtype))


def _lower_call(node: Any, args: Sequence[Any], options: dict[str, Any], builder: Builder) -> Any:
    name = node.target.__name__.partition(".")[0]
    if node.target.namespace != "aten" or torch.Tag.nondeterministic_seeded in node.target.tags:
        raise CannotTrace(f"it calls {node.target.namespace}.{name}")
    if name in _SHAPE_ONLY:
        args = [torch.zeros(args[0].shape, dtype=node.args[0].meta["val"].dtype), *args[1:]]
    if not _traced_among((args, options)):
        result = node.target(*args, **options)
        is_unset = name.startswith("empty") and result.is_floating_point()
        return result.fill_(math.nan) if is_unset else result
    if name == "index_put" and _traced_among(args[1]):
        name = "masked_put"
    elif name in _MOVES:
        return _moved(node, args, options, builder)
    args, options = map_aggregate((args, options), lambda value: as_terms(value, builder))
    result = node.meta["val"]
    dtype = dtype_name((result[0] if isinstance(result, tuple | list) else result).dtype)
    if name in terms.COMPARISONS:
        common = dtype_name(torch.result_type(*map_arg(node.args, lambda arg: arg.meta["val"])))
        return terms.COMPARISONS[name](*(_converted(arg, common, builder) for arg in args))
    if name in _ELEMENTWISE:
        return _ELEMENTWISE[name](*(_converted(arg, dtype, builder) for arg in args), **options)
    if name in _OTHERS:
        return _OTHERS[name](dtype, *args, **options)
    raise CannotTrace(f"it calls torch's {name}")


def _traced_among(values: Any) -> bool:
    found: list[Any] = []
    map_aggregate(values, found.append)
    return any(isinstance(value, Terms) for value in found)


def _converted(value: Any, dtype: str, builder: Builder) -> Any:
    if isinstance(value, Terms):
        return value.astype(dtype)
    return builder.constants(value, dtype) if isinstance(value, int | float) else value


def _moved(node: Any, args: Sequence[Any], options: dict[str, Any], builder: Builder) -> Any:
    name = node.target.__name__.partition(".")[0]
    places = [place for place in _MOVES[name] if not isinstance(args[place], int | float)]
    others = [arg for place, arg in enumerate(args) if place not in places]
    if _traced_among((others, options)):
        raise CannotTrace("it indexes with an argument")
    adds_up = (name == "index_put" and any(others[1:])) or {"accumulate", "reduce"} & options.keys()
    if adds_up or node.target is torch.ops.aten.view.dtype:
        raise CannotTrace(f"it calls torch's {node.target.__name__}")
    operands: list[Terms] = []
    map_aggregate([args[place] for place in places], lambda x: operands.append(as_terms(x, builder)))
    example = node.meta["val"]
    is_one = not isinstance(example, list | tuple)

    def move(labels: list[Any]) -> list[Any]:
        tensors = (torch.tensor(label, dtype=torch.float64) for label in labels)
        given = [map_aggregate(x, lambda _: next(tensors)) if i in places else x for i, x in enumerate(args)]
        result = node.target(*given, **options)
        return [part.numpy() for part in ([result] if is_one else result)]

    dtype = dtype_name((example if is_one else example[0]).dtype)
    results = terms.rearranged(move, [operand.astype(dtype) for operand in operands])
    return results[0] if is_one else results


def _scaled(combine: Rule) -> Rule:
    return lambda a, b, alpha=1: combine(a, b if alpha == 1 else b * alpha)


def _divide(a: Terms, b: Terms, rounding_mode: str | None = None) -> Terms:
    if rounding_mode is None:
        return a / b
    return terms.truncated(a / b) if rounding_mode == "trunc" else apply("floor_divide", a, b)


def _clamp(x: Terms, low: Terms | None = None, high: Terms | None = None) -> Terms:
    x = x if low is None else apply("maximum", x, low)
    return x if high is None else apply("minimum", x, high)


def _gelu(x: Terms, approximate: str = "none") -> Terms:
    if approximate == "tanh":
        return x * 0.5 * (apply("tanh", (x + apply("power", x, 3) * 0.044715) * math.sqrt(2 / math.pi)) + 1)
    return x * 0.5 * (apply("erf", x * math.sqrt(0.5)) + 1)


def _elu(x: Terms, alpha: Operand = 1, scale: Operand = 1, input_scale: Operand = 1) -> Terms:
    return where(less(0, x), x, apply("expm1", apply("minimum", x, 0) * input_scale) * alpha) * scale


# Their operands are converted to the dtype of the result.
_ELEMENTWISE: dict[str, Rule] = {
    **terms.ELEMENTWISE,
    **{name: rule(name) for name in ("maximum", "minimum", "remainder", "log2", "log10", "hypot", "erfinv")},
    **{f"special_{name}": rule(name) for name in ("ndtri", "erfcx")},
    **{f"logical_{name}": function for name, function in terms.BITWISE.items()},
    "add": _scaled(terms.ELEMENTWISE["add"]),
    "sub": _scaled(terms.ELEMENTWISE["sub"]),
    "div": _divide,
    "reciprocal": lambda x: apply("divide", 1, x),
    "sigmoid": rule("expit"),
    "round": lambda x: apply("rint", x),
    "trunc": terms.truncated,
    "fmod": terms.fmod,
    "clamp": _clamp,
    "hardtanh": lambda x, low=-1, high=1: _clamp(x, low, high),
    "relu": lambda x: apply("maximum", x, 0),
    "leaky_relu": lambda x, slope=0.01: apply("maximum", x, 0) + apply("minimum", x, 0) * slope,
    "elu": _elu,
    "gelu": _gelu,
    "mm": terms.matmul,
    "bmm": terms.matmul,
    "addmm": lambda bias, a, b: terms.matmul(a, b) + bias,
    "copy": lambda target, source, non_blocking=None: source.like(
        np.broadcast_to(source.nodes, target.shape)
    ),
}


def _axes(x: Terms, dim: int | Sequence[int] | None) -> Sequence[int]:
    return [dim] if isinstance(dim, int) else dim or range(x.ndim)


def _reduction(op: str) -> Callable[..., Terms]:
    def lowered(result: str, x: Terms, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Terms:
        return reduced(op, x.astype(result), _axes(x, dim), keeps=keepdim)

    return lowered


def _extreme(op: str) -> Callable[..., Any]:
    def lowered(result: str, x: Terms, dim: Any = None, keepdim: bool = False) -> Any:
        values = _reduction(op)(result, x, dim, keepdim)
        return values if dim is None else (values, None)

    return lowered


def _mean(result: str, x: Terms, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Terms:
    total = _reduction("add")(result, x, dim, keepdim)
    return total / (x.nodes.size // total.nodes.size)


def _variance(result: str, x: Terms, dim: Any = None, *, correction: Any = 1, keepdim: bool = False) -> Terms:
    total = _reduction("add")(result, apply("power", x - _mean(result, x, dim, True), 2), dim, keepdim)
    return total / max(0, x.nodes.size // total.nodes.size - (1 if correction is None else correction))


def _norm(result: str, x: Terms, order: float = 2, dim: Any = None, keepdim: bool = False) -> Terms:
    if order == 2:
        return apply("sqrt", _reduction("add")(result, apply("power", x, 2), dim, keepdim))
    if order not in (1, math.inf):
        raise CannotTrace(f"it takes a norm of order {order}")
    return _reduction("add" if order == 1 else "maximum")(result, apply("absolute", x), dim, keepdim)


def _shifted(x: Terms, dim: int) -> tuple[Terms, Terms]:
    """`x` less its maximum, and the sum of the exponentials of that."""
    shifted = x - reduced("maximum", x, [dim], keeps=True)
    return shifted, reduced("add", apply("exp", shifted), [dim], keeps=True)


def _softmax(result: str, x: Terms, dim: int, half_to_float: bool) -> Terms:
    shifted, total = _shifted(x.astype(result), dim)
    return apply("exp", shifted) / total


def _log_softmax(result: str, x: Terms, dim: int, half_to_float: bool) -> Terms:
    shifted, total = _shifted(x.astype(result), dim)
    return shifted - apply("log", total)


def _normalised(x: Terms, mean: Terms, variance: Terms, weight: Any, bias: Any, eps: float) -> Any:
    y = (x - mean) / apply("sqrt", variance + eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias, None, None


def _layer_norm(result: str, x: Terms, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Any:
    axes = range(-len(shape), 0)
    variance = _variance(result, x, axes, correction=0, keepdim=True)
    return _normalised(x, _mean(result, x, axes, True), variance, weight, bias, eps)


def _batch_norm(result: str, x: Terms, *settings: Any) -> Any:
    *by_channel, _momentum, eps = settings
    weight, bias, mean, variance = (
        part and part.like(part.nodes.reshape(-1, *[1] * (x.ndim - 2))) for part in by_channel
    )
    return _normalised(x, mean, variance, weight, bias, eps)


def _batch_norm_if_fitted(result: str, x: Terms, *settings: Any) -> Any:
    *by_channel, is_training, momentum, eps = settings
    if is_training:
        raise CannotTrace("it normalises by the batch")
    return _batch_norm(result, x, *by_channel, momentum, eps)


def _masked_put(result: str, x: Terms, indices: Sequence[Any], value: Terms) -> Terms:
    """`x[mask] = number`"""
    if len(indices) > 1 or indices[0].dtype != "bool" or indices[0].shape != x.shape or value.ndim:
        raise CannotTrace("it indexes with an argument")
    return where(indices[0], value.astype(result), x)


# Each is given the dtype of its result, and then its arguments as they are.
_OTHERS: dict[str, Callable[..., Any]] = {
    **{f"bitwise_{n}": lambda _, *args, f=f: f(*args) for n, f in terms.BITWISE.items()},
    "_to_copy": lambda result, x, **_: x.astype(result),
    "where": lambda result, test, yes, no: where(test, yes.astype(result), no.astype(result)),
    "isnan": lambda _, x: apply("isnan", x),
    "isinf": lambda _, x: apply("equal", apply("absolute", x), math.inf),
    "sum": _reduction("add"),
    "prod": _reduction("multiply"),
    "amax": _reduction("maximum"),
    "amin": _reduction("minimum"),
    "any": _reduction("logical_or"),
    "_is_any_true": _reduction("logical_or"),
    "_is_all_true": _reduction("logical_and"),
    "max": _extreme("maximum"),
    "min": _extreme("minimum"),
    "mean": _mean,
    "var": _variance,
    "linalg_vector_norm": _norm,
    "cumsum": lambda result, x, dim, dtype=None: terms.accumulated("add", x.astype(result), dim),
    "cumprod": lambda result, x, dim, dtype=None: terms.accumulated("multiply", x.astype(result), dim),
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "native_layer_norm": _layer_norm,
    "_native_batch_norm_legit_no_training": _batch_norm,
    "native_batch_norm": _batch_norm_if_fitted,
    "masked_put": _masked_put,
}

_VIEWS = (
    "alias detach view expand permute select slice squeeze unsqueeze diagonal split_with_sizes lift_fresh"
)
# Operations that only move elements, with the places of the arguments whose elements they move.
_MOVES: dict[str, tuple[int, ...]] = {
    **{name + suffix: (0,) for name in _VIEWS.split() for suffix in ("", "_copy")},
    **dict.fromkeys(("clone", "cat", "flip", "repeat", "index", "index_select", "gather"), (0,)),
    "constant_pad_nd": (0,),
    "select_scatter": (0, 1),
    "slice_scatter": (0, 1),
    "index_put": (0, 2),
    "scatter": (0, 3),
}
_SHAPE_ONLY = frozenset({"full_like", "empty_like"})
