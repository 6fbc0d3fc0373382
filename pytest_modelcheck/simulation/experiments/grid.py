"""From a sweep's arguments to its scenarios."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...domains import Choice
from ...errors import DeclarationError, suggest
from ..declaration import StudyDeclaration
from .experiment import REPLICATE_COLUMNS, SUMMARY_COLUMNS
from .frame import Row, label_of
from .scenario import Scenario

MOST_SCENARIOS = 100_000
_TRUTHS = 9  # on one range, its ends and every eighth of the way between
_BUILT_IN_AXES = ("fit", "contamination")


def scenarios_of(
    make_study: StudyDeclaration | Callable[..., StudyDeclaration], grid: Mapping[str, Any], sizes: Any
) -> list[Scenario]:
    """Every study is built here, so that a mistake in the last scenario shows before the first fit."""
    make: Callable[..., Any] = (
        (lambda: make_study) if isinstance(make_study, StudyDeclaration) else make_study
    )
    if not callable(make):
        raise DeclarationError(
            f"make_study={make_study!r} must be an mc.Study, or a function that returns one."
        )
    axes = {name: _axis(name, values) for name, values in grid.items()}
    if (count := math.prod(map(len, axes.values()))) > MOST_SCENARIOS:
        raise DeclarationError(f"The grid has {count:,} scenarios, and a sweep takes {MOST_SCENARIOS:,}.")
    if "n" in axes and sizes is not None:
        raise DeclarationError("Give either n= or sizes=, not both.")
    pinned = [name for name in axes if name in getattr(make_study, "ranges", ())]
    passed = _arguments_of(make, [name for name in axes if name not in pinned])
    sizes = None if sizes is None else list(_axis("sizes", sizes).values())

    scenarios = []
    for labels in itertools.product(*axes.values()):
        named = dict(zip(axes, labels, strict=True))
        values = {name: axes[name][label] for name, label in named.items()}
        study = make(**{name: values.pop(name) for name in passed})
        if not isinstance(study, StudyDeclaration):
            raise DeclarationError(f"make_study returned {study!r} for {named}. Return an mc.Study.")
        study = study.with_fit(values["fit"]) if "fit" in values else study
        study = study.at({name: values[name] for name in pinned}) if pinned else study
        own_sizes = [study.require_size("n", size) for size in sizes or [named.pop("n", study.n)]]
        for truth, at_truth in _truths_of(study, named):
            for n in own_sizes:
                scenarios.append(Scenario(named | truth | {"n": n}, at_truth, values.get("contamination")))
    return _with_the_same_axes(scenarios)


def _truths_of(study: StudyDeclaration, axes: Iterable[str]) -> Iterator[tuple[Row, StudyDeclaration]]:
    """Each range becomes an axis, since an average over it would hide where a method fails."""
    taken = {*axes, *REPLICATE_COLUMNS, *SUMMARY_COLUMNS, "n"}
    choices = [len(each.values) for each in study.ranges.values() if isinstance(each, Choice)]
    for point in study.spread(max([_TRUTHS, *choices])):
        labels = {f"true_{name}" if name in taken else name: label_of(value) for name, value in point}
        yield labels, study.at(point) if point else study


def _with_the_same_axes(scenarios: list[Scenario]) -> list[Scenario]:
    """A range that only some of the studies have is blank in the others."""
    axes = dict.fromkeys(name for scenario in scenarios for name in scenario.labels if name != "n")
    for scenario in scenarios:
        scenario.labels = dict.fromkeys(axes, "") | scenario.labels
    return scenarios


def _arguments_of(make: Callable[..., Any], axes: Iterable[str]) -> list[str]:
    """The axes that go to `make_study`. The sweep itself applies `fit`, `contamination` and `n`."""
    signature = inspect.signature(make)
    passed = [name for name in axes if name in signature.parameters or name not in (*_BUILT_IN_AXES, "n")]
    try:
        signature.bind(**dict.fromkeys(passed))
    except TypeError as error:
        unknown = [name for name in passed if name not in signature.parameters]
        remedy = "Give each of its arguments a list of values."
        if unknown:
            remedy = suggest(unknown[0], [*signature.parameters, *_BUILT_IN_AXES, "sizes"])
        raise DeclarationError(f"The grid {passed} does not fit make_study: {error}. {remedy}") from None
    return passed


def _axis(name: str, values: Any) -> dict[Any, Any]:
    """An axis's values by the labels that tables show."""
    if name in (*REPLICATE_COLUMNS, *SUMMARY_COLUMNS):
        raise DeclarationError(f"The axis {name!r} has the name of a column of the results. Rename it.")
    if isinstance(values, Mapping):
        pairs = list(values.items())
    else:
        single = (
            isinstance(values, str) or callable(values) or hasattr(values, "fit") or not np.iterable(values)
        )
        pairs = [(value, value) for value in ([values] if single else values)]
    axis = {label_of(label): value for label, value in pairs}
    if not pairs:
        raise DeclarationError(f"{name}={values!r} is empty. Give at least one value.")
    if len(axis) < len(pairs):
        raise DeclarationError(
            f"{name} has values that cannot be told apart. Remove a repeat, or name them with a dict."
        )
    return axis
