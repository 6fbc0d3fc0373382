"""The outputs that estimators make from the sums of their trees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from ...graph.floats import Floats
from .ensemble import Output, Unreadable

Link = Callable[[Any], Any]


def identity(x: Any) -> Any:
    return x


def each_sum(count: int, link: Link = identity) -> list[Output]:
    return [Output(np.eye(count)[:, [which]], lambda x: link(x[..., 0])) for which in range(count)]


def two_probabilities(link: Link = expit) -> list[Output]:
    """The first is written as libraries compute it, since that can round to 0."""
    return [Output(-np.eye(1), lambda x: 1 - link(-x[..., 0])), *each_sum(1, link)]


def softmax(count: int) -> list[Output]:
    def probability(leads: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(-leads).sum(axis=-1)))

    unit = np.eye(count)
    return [Output(unit[:, [own]] - np.delete(unit, own, axis=1), probability) for own in range(count)]


def label(classes: Any, count: int) -> list[Output]:
    """The class with the largest of `count` sums. A single sum is the lead of the second of two classes."""
    labels = np.asarray(classes)
    if labels.dtype.kind not in "biuf" or (np.diff(labels.astype(float)) <= 0).any():
        raise Unreadable("its classes are not numbers in rising order")

    def largest(leads: Floats) -> Floats:
        scores = np.cumsum(np.concatenate([np.zeros_like(leads[..., :1]), leads], axis=-1), axis=-1)
        return np.asarray(labels.astype(float)[scores.argmax(axis=-1)])

    return [Output(np.eye(1) if count == 1 else np.diff(np.eye(count), axis=1), largest, has_steps=True)]


def of_classifier(method: str, classes: Any, count: int, link: Link = expit) -> list[Output]:
    """A boosted classifier, which has one sum for two classes and else one for each."""
    if len(classes) < 2:
        raise Unreadable("it has only one class")
    if method == "predict":
        return label(classes, count)
    if method == "decision_function":
        return each_sum(count)
    return two_probabilities(link) if count == 1 else softmax(count)
