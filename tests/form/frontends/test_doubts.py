"""A trace supports a proof only if it is the function. Ordinary formulas keep their proofs."""

import collections
import contextlib
import enum
import functools
import inspect
import itertools
import logging
import math
import numbers
import os
import random
import time
import warnings
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import flint
import numpy as np
import pytest
from scipy import constants, special, stats

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.provers.goals import InRange, Proved
from pytest_modelcheck.form.provers.intervals import prove

DOMAINS = {
    "x": (0, 10),
    "n": mc.integers(1, 100_000),
    "v": mc.array(3, (0, 1)),
    "counts": mc.array(4, mc.integers(0, 60_000)),
    "k": mc.one_of(0.5, 1, 2),
    "df": mc.table(sku=mc.one_of("a", "b"), price=(1, 10), promo=mc.one_of(0, 1)),
}
LOG = logging.getLogger(__name__)
WEIGHTS = np.array([0.2, 0.3, 0.5])
HALVED = np.vectorize(lambda x: 1.0 if x < 1 else x / 2)
RNG = np.random.default_rng(0)
TICKS = itertools.count(1)
SEEN = []
CALLS = np.zeros(1)
calls = 0


def answer(function):
    """Whether it is proved never to be negative, and if not, why its graph is no use."""
    model = mc.Model(function, **{name: DOMAINS[name] for name in inspect.signature(function).parameters})
    with quietly():
        context = CheckContext(model, Settings(seed=0))
        is_proved = isinstance(prove(context, InRange(0, math.inf)), Proved)
        graph = context.subject.graph
    return is_proved, graph.doubt if graph else context.subject.why_untraced


class Mode(enum.Enum):
    FAST = 2.0

    def strictly(self, x):
        with np.errstate(under="raise"):
            return np.exp(-70.9 * x)


class Pair(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Decay:
    rate: float = 0.5
    notes: object = None

    @property
    def scale(self):
        return 2 * self.rate

    def at(self, x):
        return self.scale * math.exp(-self.rate * x)


class SlowDecay(Decay):
    def at(self, x):
        return super().at(x / 2)


@dataclass(slots=True)
class Dose:
    amount: float
    mode: Mode = Mode.FAST
    decay: Decay = field(default_factory=Decay)

    def __post_init__(self):
        if not isinstance(self.amount, int | float):
            raise TypeError(f"amount must be a number, not {type(self.amount).__name__}")

    def __repr__(self):
        return f"{type(self).__name__} or {self.__class__.__name__}"

    def level(self, x):
        logging.getLogger(__name__).debug("level")
        return self.amount * self.decay.at(x) if self.mode is Mode.FAST else -1


def validated(x):
    if not isinstance(x, numbers.Real) or x < 0:
        raise ValueError(f"x must be a number that is not negative, not {x:.2f}")
    if x > 5:
        warnings.warn("extrapolating", stacklevel=2)
    LOG.debug("x is %s", x)
    print(x)
    return x


def asserted(x):
    assert x >= 0
    return x


class Strict:
    @np.errstate(under="raise")
    def __call__(self, x):
        return np.exp(-70.9 * x)


def silenced(x):
    with np.errstate(divide="ignore"):
        return np.sqrt(x)


def filled_in(v):
    out = np.zeros(3)
    for i, value in enumerate(v):
        out[i] = value * i
    out += 1
    out[v > 0.5] = 0
    return out


def featured(df):
    df = df.assign(cost=lambda d: d.sku.map({"a": 0.5, "b": 0.7}))
    df["margin"] = df["price"] - df["cost"]
    return df[["margin", "price"]]


SOUND = {
    "math": lambda x: math.exp(-x) * math.sqrt(x) + math.log(1 + x, 10) + math.floor(x),
    "builtins": lambda x, n: max(0, x - 3) * min(n, 7) + abs(x - n) + round(x, 2) + int(x) + float(n),
    "counts": lambda n: n * (n + 1) // 2 + n % 7 + np.log(n),
    "small product": lambda counts: counts[0] * counts[1] + np.sum(counts) + np.mean(counts),
    "truths": lambda x: (x > 1) + (x > 2) + 2 * ((x > 3) & (x < 4)),
    "mask count": lambda v: np.sum(v > 0.5) + (v > 0.2).mean() + np.all(v > 0),
    "mixed choice": lambda k, x: k * x + np.exp(k),
    "float32": lambda x: 1 - special.expit(np.float32(x) * np.float32(0.1)),
    "int16 that fits": lambda x: (np.asarray(x) * 100).astype(np.int16),
    "arrays": lambda v: WEIGHTS @ v + np.dot(v, WEIGHTS) + v.sum() + v.max() + np.cumsum(v)[-1] + v.std(),
    "lists": lambda x: np.sum([x, 1]) + np.exp([x, -x]).mean() + np.maximum.reduce([x, 1, 2]),
    "rearranged": lambda v: np.concatenate([[0.0], v[::-1]]).reshape(2, 2).T + np.outer(v, v)[0, 1],
    "where": lambda x: np.where(x > 5, 1, x) + np.clip(x - 5, 0, 1) + np.select([x < 1], [2], 0),
    "interp": lambda x: np.interp(x, [0, 1, 5], [3, 2, 1]) + np.polyval([1, 2, 3], x),
    "constants": lambda x: constants.g * x * stats.norm.ppf(0.975) * Mode.FAST.value * np.pi,
    "frozen isf": lambda x: 3.1 * x / 10 + 3.1 - stats.norm(0, 1).isf(0.001),
    "named tuple": lambda x: Pair(x, 2 * x).high,
    "method": Decay(notes=random.Random(0)).at,
    "inherited": SlowDecay().at,
    "validated dataclass": lambda x: Dose(x).level(x),
    "slots": Dose(2.0).level,
    "generator": lambda v: 1.0 if any(share > 0.5 for share in v) else 0.0,
    "operators by name": lambda df: df.pipe(lambda d: d.price.mul(2).sub(d.promo.eq(1) * 1.0).rename("net")),
    "partial": lambda x: functools.partial(np.hypot, 3.0)(x),
    "vectorize": lambda x: HALVED(x),
    "validated": validated,
    "asserted": asserted,
    "silenced": silenced,
    "filled in": filled_in,
    "columns": lambda df: 100 - 8 * df["price"] + 30 * df.promo + np.where(df["sku"] == "a", 1, 2),
    "column methods": lambda df: np.log(df.price).clip(0, 2) + df.promo.astype(float) * df.price.to_numpy(),
    "weighted columns": lambda df: df[["price", "promo"]].to_numpy() @ WEIGHTS[:2],
    "new columns": featured,
}


@pytest.mark.parametrize("function", SOUND.values(), ids=SOUND)
def test_an_ordinary_formula_is_proved(function):
    assert answer(function) == (True, "")


def swallowed(x):
    try:
        return x - (5.0 if Decimal("0.29") < Decimal(x) < Decimal("0.2901") else 0.0)
    except TypeError:
        return x


def suppressed(x):
    with contextlib.suppress(TypeError):
        return x - 20 * (np.mean([x, x], dtype=float) == 3.7)
    return x


def strict(x):
    with np.errstate(under="raise"):
        return np.exp(-70.9 * x)


def counts_in_a_global(x):
    global calls
    calls += 1
    return x if calls < 10_000 else -1


def counts_in_a_list(x):
    SEEN.append(1)
    return x if len(SEEN) < 10_000 else -1


def counts_in_an_array(x):
    CALLS[0] += 1
    return x if CALLS[0] < 10_000 else -1


def counts_in_a_cell():
    count = 0

    def counted(x):
        nonlocal count
        count += 1
        return x if count < 10_000 else -1

    return counted


class Tiring:
    used = 0

    def own(self, x):
        self.used += 1
        return x if self.used < 10_000 else -1

    def shared(self, x):
        Tiring.used += 1
        return x if Tiring.used < 10_000 else -1


class Typed:
    def at(self, x):
        return -1 if isinstance(x, float) and x == 3.7 else x


class ThroughSuper(Typed):
    def at(self, x):
        return super().at(x)


class Watched(Typed):
    def __init_subclass__(cls):
        """A class that watches its subclasses cannot be copied."""


def matched(x):
    match x:
        case float() if x == 3.7:
            return -1
    return x


def imported_late(x):
    from random import random

    return x if random() > 1e-9 else -1


def truncated(counts, x):
    counts[0] = x / 10
    return counts[0] - x / 10 * (x < 1e-3)


def aliased(x):
    first = np.array([1.0, 2.0])
    second = first
    second -= 5 * (x == 3.7)
    return first


class Tier:
    pass


GOLD = Tier()
FEES = {GOLD: 5, Decay(): 5, math.exp: 5}
BY_NAME = collections.OrderedDict(gold=GOLD)


class Priced:
    tier = GOLD

    def _drawn(self, scale, x):
        return scale * x if random.random() > 1e-9 else -1

    drawn = functools.partialmethod(_drawn, 1)


FROM_TEXT = {"random": random, "__name__": "typed"}
exec("class Drawn:\n def __call__(self, x): return x if random.random() > 1e-9 else -1", FROM_TEXT)


def raises_in_vain(x):
    with contextlib.suppress(ValueError):
        is_usual = random.random() > 1e-9
        raise ValueError
    return x if is_usual else -1


def converted_in_place(x):
    first = np.ones(2)
    second = np.float64(first)
    second -= 5 * (x == 3.7)
    return first


FAULTY = {
    "object as a key": (lambda x: x - FEES.get(GOLD, 0) * (x == 3.7), None),
    "equal key": (lambda x: x - FEES.get(Decay(), 0) * (x == 3.7), None),
    "function as a key": (lambda x: x - FEES.get(math.exp, 0) * (x == 3.7), None),
    "held by a class": (lambda x: x - 5 * (Priced.tier == GOLD) * (x == 3.7), None),
    "held twice": (lambda x: x - 5 * (BY_NAME["gold"] == GOLD) * (x == 3.7), "two ways"),
    "partial method": (lambda x: Priced().drawn(x), "random"),
    "compiled from text": (FROM_TEXT["Drawn"](), "random"),
    "raises in vain": (raises_in_vain, "it uses"),
    "errstate in an Enum": (lambda x: Mode.FAST.strictly(x), "floating-point errors"),
    "converted in place": (converted_in_place, None),
    "keyword that math refuses": (lambda x: math.log(2 + x, base=2) if x == 3.7 else 1, "TypeError"),
    "text": (lambda n: -1 if str(n) == "4089" else 1, "text"),
    "format": (lambda x: {"3.700": -1}.get(f"{x:.3f}", 1), "text"),
    "hash": (lambda n: {4089: -1}.get(n, 1), "dict"),
    "bits": (lambda n: 1 if (n + 7) & 4095 else -1, "bitwise_and"),
    "type": (lambda x: -1 if type(x) is float and x == 3.7 else x, ""),
    "identity": (lambda x: -1 if (x == 3.7) is True else x, "identity"),
    "isinstance": (lambda n: -1 if isinstance(n, int) and n == 4089 else 1, None),
    "type that varies": (lambda x: -1 if isinstance(max(0, x - 5), int) and x == 3.7 else 1, "varies"),
    "hasattr": (lambda x: -1 if hasattr(x, "hex") and x == 3.7 else x, None),
    "through super": (ThroughSuper().at, None),
    "uncopied": (lambda x: Watched().at(x), "type"),
    "match": (matched, "type"),
    "swallowed": (swallowed, ""),
    "suppressed": (suppressed, "suppress"),
    "errstate": (strict, "floating-point errors"),
    "decorated": (Strict(), "it uses"),
    "compiled": (lambda x: x + 0 * flint.arb(2).log().is_finite(), "it uses"),
    "random": (lambda x: x if random.random() > 1e-9 else -1, "random"),
    "numpy's random": (lambda x: x if np.random.rand() > 1e-9 else -1, "RandomState"),
    "generator": (lambda x: x if RNG.random() > 1e-9 else -1, "Generator"),
    "rvs": (lambda x: x if stats.norm.rvs() < 6 else -1, "rvs"),
    "imported late": (imported_late, "random"),
    "clock": (lambda x: x if time.time() < 1e10 else -1, "time"),
    "environment": (lambda x: x if "NO_SUCH_SETTING" not in os.environ else -1, "Environ"),
    "iterator": (lambda x: x if next(TICKS) < 10_000 else -1, "count"),
    "global": (counts_in_a_global, "state"),
    "list": (counts_in_a_list, "state"),
    "array": (counts_in_an_array, "state"),
    "cell": (counts_in_a_cell(), "state"),
    "attribute": (Tiring().own, "state"),
    "class attribute": (Tiring().shared, "state"),
    "int64 wraps": (lambda counts: np.prod(counts), "overflow"),
    "wraps in a list": (lambda n: (np.array([1, 1]) * [n**3, n] * n)[0], ""),
    "too large for numpy": (lambda n: np.sqrt(n**4 // 5), None),
    "uint8 wraps": (lambda x: 255 - np.uint8(x * 25.6).astype(float) - 256 * (np.uint8(x * 25.6) < x), ""),
    "float16 overflows": (lambda x: np.float16(x * 6552.1), None),
    "float32 rounds": (lambda x: float(np.float32(x / 10 * (1 - 1e-9)) < 1) - 0.5, None),
    "Python's invert": (lambda x: -1 if ~(x < 11) and x == 3.7 else 1, None),
    "numpy's truths add": (lambda x: (np.less(x, 11) + np.less(x, 12)) - 1.5 * (x == 3.7), None),
    "negative power": (lambda n: np.power(2, 99_999 - n) * 0, ""),
    "stored as an integer": (truncated, None),
    "aliased": (aliased, "in place"),
    "negative zero": (lambda x: np.copysign(1, 0.0 * (x - 1e-9)), None),
    "norm of order 1": (lambda v: 2.99 - np.linalg.norm(v, 1), ""),
    "running total": (lambda df: 15 - df["price"].cumsum(), "rows"),
    "shifted": (lambda df: 20 - df.price - 2 * df.price.shift(7).fillna(0), ""),
    "only in long tables": (lambda df: df.price - 20 * (len(df) > 10**6), "may involve several rows"),
    "far rows": (lambda df: df.price - 20 * np.roll(df.promo, 7) * (df.price == 3.7), ""),
    "length": (lambda df: df.price - len(df) + 1, "rows"),
    "centred": (lambda df: df.price - np.mean(df.price) + 1, ""),
    "summed by Python": (lambda df: 11 - sum(df.price) + 0 * df.price, "rows"),
    "first row": (lambda df: df.price - df.price.to_numpy()[0] + 1, "rows"),
}


@pytest.mark.parametrize(("function", "reason"), FAULTY.values(), ids=FAULTY)
def test_a_fault_that_no_spot_check_meets_is_not_proved(function, reason):
    """A reason of None means that the graph is exact, and has the fault in it."""
    is_proved, doubt = answer(function)
    assert not is_proved
    assert doubt == "" if reason is None else doubt and reason in doubt
