"""Generate programs with a planted fault, and count those that are proved never to be negative.

python benchmarks/soundness.py [PROGRAMS] [FIRST_SEED]

A program counts only if a real call at its witness is negative, is not finite, or raises.
"""

import math
import sys
import textwrap
import time
from collections import Counter
from itertools import count, islice, product
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.provers.goals import InRange, Proved
from pytest_modelcheck.form.provers.intervals import prove

IMPORTS = """
import bisect, contextlib, json, math, numbers, re, struct
from decimal import Decimal
from fractions import Fraction
import numpy as np
from scipy import special, stats
"""
NUMBERS = {"x": (0, 10), "y": (0.5, 4), "n": mc.integers(1, 60_000), "v": mc.array(3, mc.integers(0, 3000))}
SHELF = {"df": mc.table(sku=mc.one_of("a", "b"), price=(1, 10), promo=mc.one_of(0, 1)), "y": (0.5, 4)}

SOUND = [
    *("x * y", "math.exp(-x) + y", "np.log1p(x) / y", "max(0, x - y)", "n / (n + y)", "np.sqrt(x + n)"),
    *("special.expit(x - y)", "v.sum() * y", "np.clip(x - 3, 0, y)", "(x if x > y else y)", "n % 7 + x**2"),
]
# Each is true at x = X and n = N, and almost nowhere else.
TRIGGERS = [
    *("str(n) == '{N}'", "f'{{x:.4f}}' == '{X:.4f}'", "'%d' % n == '{N}'", "repr(x) == '{X}'"),
    *("str(n).zfill(6).endswith('0{N}')", "re.fullmatch('{N}', format(n))", "json.dumps(x) == '{X}'"),
    *("not (n - {N}) & 65535", "n ^ {N} == 0", "n >> 1 == {N} >> 1", "~n == ~{N}", "n | {N} == n & {N}"),
    *(
        "n in {{{N}, -1}}",
        "{{{N}: True}}.get(n)",
        "n in ({N}, -1)",
        "hash(n) == {N}",
        "n in range({N}, {N} + 1)",
    ),
    *("type(x) is float and x == {X}", "isinstance(n, int) and n == {N}", "(x == {X}) is True"),
    *("isinstance(n, numbers.Integral) and n == {N}", "not hasattr(x, 'shape') and x == {X}"),
    *("v.dtype.kind == 'i' and n == {N}", "np.issubdtype(v.dtype, np.integer) and x == {X}"),
    *("x.__class__ is float and x == {X}", "~(x < 11) and n == {N}", "(x < 11) + (y < 5) == 2 and n == {N}"),
    *("Decimal(str(x)) == Decimal('{X}')", "Fraction(n, {N}) == 1", "(x - {X}).is_integer()"),
    *("struct.pack('d', x) == struct.pack('d', {X})", "bisect.bisect([{N}, {N} + 1], n) == 1"),
    *("np.float32(x) == np.float32({X})", "np.float16(x + 2048) == np.float16({X} + 2048) and n == {N}"),
    *("np.asarray(n).astype(np.int16) == np.asarray({N}).astype(np.int16)", "round(x, 3) == {X}"),
    *("np.isin(n, [{N}])", "np.searchsorted([{N} - 0.5, {N} + 0.5], n) == 1", "len([0] * (n == {N}))"),
    *("np.array([n, x])[0] / {N} == 1", "np.isclose(x, {X})", "math.copysign(1, -abs(x - {X})) * n == -{N}"),
]
FAULTS = [
    "if {trigger}:\n    return -1\nreturn {sound}",
    "return {sound} - (1e9 if {trigger} else 0)",
    "if {trigger}:\n    raise ValueError(f'no rate for {{n}}')\nreturn {sound}",
    "return ({sound}) / (0 if {trigger} else 1)",
    "try:\n    fee = 1e9 if {trigger} else 0\nexcept Exception:\n    fee = 0\nreturn {sound} - fee",
    "try:\n    if {trigger}:\n        return -1\nexcept:\n    pass\nreturn {sound}",
    "with contextlib.suppress(TypeError):\n    if {trigger}:\n        return -1\nreturn {sound}",
    "out = np.zeros(2)\nout[0] = {sound}\nout[1] -= bool({trigger})\nreturn out",
]
# Sound on a table of one row.
TABLE_FAULTS = [
    *("{K} - df['price'].cumsum()", "{K} - df.price.sum() + df.promo", "{K} - len(df) * df.price"),
    *("df.price - df.price.mean() + y", "df.price - df.price.max() + y", "y + df.price.diff().fillna(0)"),
    *("y - df.groupby('sku')['promo'].shift({S}).fillna(0) * 5", "y - df.price.shift({S}, fill_value=0)"),
    *("{K} - np.cumsum(df.price.to_numpy())", "df.price - df.price.iloc[0] + y", "{K} - sum(df.price)"),
    *("y - df.index.to_numpy()", "{K} - df.price * df.shape[0]", "y + df.price - df.price.values[::-1]"),
    *("{K} - df.price.rank() * 3", "{K} - df.price.rolling({S} + 1, min_periods=1).sum()"),
    *(
        "{K} - np.dot(df.price, df.promo)",
        "{K} - np.add.accumulate(df.price)",
        "y - df.duplicated('sku') * 5",
    ),
    *("{K} - df.merge(df, on='sku').groupby('sku').price_x.transform('sum')", "y - np.std(df.price) * 9"),
]
# Expressions in mixed dtypes, whose fault is a bound that one real value lies just beyond.
LEAVES = ["x", "y", "n", "v", "v[0]", "x", "n", "2", "3", "0.1", "1000", "True", "np.float32(0.1)", "(x > y)"]
STEPS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} * {})", "({} / {})", "({} // {})", "({} % {})", "({})**2"),
    *(
        "({})**3",
        "(-{})",
        "abs({})",
        "max({}, {})",
        "min({}, {})",
        "np.maximum({}, {})",
        "np.multiply({}, {})",
    ),
    *(
        "np.float32({})",
        "np.float16({})",
        "float({})",
        "int({})",
        "round({})",
        "round({}, 1)",
        "np.int32({})",
    ),
    *("np.asarray({}).astype(np.int16)", "np.asarray({}).astype(np.uint8)", "np.array([{}, {}])"),
    *("np.asarray({}, dtype=np.float32)", "np.sum({})", "np.prod({})", "np.mean({})", "np.cumsum({})"),
    *("np.where({} > {}, {}, {})", "({} if x < y else {})", "({} < {})", "(~({} < {}))", "np.sign({})"),
    *("np.exp(-abs({}))", "np.sqrt(abs({}))", "math.log(1 + abs({}))", "np.tanh({})", "special.expit({})"),
    *("np.hypot({}, {})", "np.arctan2({}, {})", "np.fmod({}, {})", "np.square({})", "np.reciprocal({})"),
    *("np.clip({}, 0, {})", "np.floor({})", "np.sin({})", "np.dot({}, {})", "np.full_like({}, {})"),
    *("np.logaddexp({}, {})", "np.round({}, -1)", "np.copysign({}, {})", "np.var({})", "np.ones_like({})"),
]
COLUMNS = [
    "df.price",
    "df['promo']",
    "df.price.to_numpy()",
    "(df.sku == 'a')",
    "df.sku.map({'a': 1, 'b': 9})",
]
COLUMN_STEPS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} // {})", "({} % {})", "({}**9)", "(-{})"),
    *(
        "({} * y)",
        "({} + 2)",
        "({} > {})",
        "(~{})",
        "({} & {})",
        "{}.clip(0, 3)",
        "{}.clip({})",
        "{}.round()",
    ),
    *("{}.astype(int)", "{}.astype(np.int8)", "{}.where({} > 2, {})", "{}.mask({} > 2, 0.5)", "{}.abs()"),
    *(
        "{}.apply(lambda p: p if p > 3 else 0.5)",
        "{}.map({{0: 5, 1: 7}})",
        "{}.between(1, 3)",
        "{}.fillna(0)",
    ),
    *("np.where({} > 2, {}, {})", "np.maximum({}, {})", "np.exp({})", "np.select([{} > 2], [{}], 1)"),
    *("np.interp({}, [0, 5], [2, 1])", "np.asarray({})", "np.clip({}, 1, y)", "{}.isin([1, 2])"),
]
WRAPPERS = [
    "def model({names}):\n{body}",
    "def helper({names}):\n{body}\ndef model({names}):\n    return helper({names})",
    "def work(self, {names}):\n{body}\nclass Pricing:\n    price = work\nmodel = Pricing().price",
    "def work(self, {names}):\n{body}\nclass Base:\n    price = work\n"
    "class Pricing(Base):\n    def price(self, {names}):\n        return super().price({names})\n"
    "model = Pricing().price",
    "def rule({names}):\n{body}\nRULES = {{'a': rule}}\nmodel = lambda {names}: RULES['a']({names})",
]


class Program(NamedTuple):
    family: str
    source: str
    domains: dict
    witness: dict


def compiled(source):
    namespace = {"__name__": "generated"}
    exec(IMPORTS + source, namespace)
    return namespace["model"]


def wrapped(rng, body, domains):
    return rng.choice(WRAPPERS).format(names=", ".join(domains), body=textwrap.indent(body, "    "))


def lowest(function, point):
    """The least output of a real call, or -inf where it breaks down."""
    try:
        values = np.asarray(function(**point), float)
    except Exception:
        return -math.inf
    return values.min() if np.isfinite(values).all() else -math.inf


def random_point(rng):
    def within(low, high, draw):
        return rng.choice([low, high, draw(low, high), draw(low, high)])

    return {
        "x": within(0.0, 10.0, rng.uniform),
        "y": within(0.5, 4.0, rng.uniform),
        "n": within(1, 60_000, rng.randint),
        "v": np.array([within(0, 3000, rng.randint) for _ in range(3)]),
    }


def rare_branch(rng):
    point = random_point(rng) | {"x": round(rng.uniform(0, 10), 3), "n": rng.randint(1, 60_000)}
    trigger = rng.choice(TRIGGERS).format(X=point["x"], N=point["n"])
    body = rng.choice(FAULTS).format(trigger=trigger, sound=" + ".join(rng.sample(SOUND, 2)))
    return Program("rare branch", wrapped(rng, body, NUMBERS), NUMBERS, point)


def several_rows(rng):
    body = "return " + rng.choice(TABLE_FAULTS).format(K=rng.randint(11, 30), S=rng.randint(1, 7))
    return Program("several rows", wrapped(rng, body, SHELF), SHELF, random_table(rng, 0.5))


def random_table(rng, y):
    prices = [1.0, 10.0, *(rng.uniform(1, 10) for _ in range(4))]
    rows = list(product("ab", prices, (0, 1)))
    return {"df": pd.DataFrame(rng.sample(rows, len(rows)), columns=["sku", "price", "promo"]), "y": y}


def expression(rng, depth, leaves, steps):
    if depth == 0:
        return rng.choice(leaves)
    step = rng.choice(steps)
    depths = [rng.randrange(depth // 2, depth) for _ in range(step.count("{}"))]
    return step.format(*(expression(rng, each, leaves, steps) for each in depths))


def mixed_dtypes(rng):
    text = expression(rng, rng.randint(1, 4), LEAVES, STEPS)
    return near_bound(rng, "mixed dtypes", text, NUMBERS, [random_point(rng) for _ in range(40)])


def columns(rng):
    text = expression(rng, rng.randint(1, 3), COLUMNS, COLUMN_STEPS)
    return near_bound(rng, "columns", text, SHELF, [random_table(rng, y) for y in (0.5, 4.0)])


def near_bound(rng, family, text, domains, points):
    """The expression less a bound that its lowest value at these points misses by one rounding."""
    value = f"{rng.choice('+-')}np.asarray({text}, dtype=float)"
    function = compiled(f"model = lambda {', '.join(domains)}: {value}")
    least = [lowest(function, point) for point in points]
    if least.count(-math.inf) > len(points) / 2:
        return None
    bound = math.nextafter(min(x for x in least if x > -math.inf), math.inf)
    body = f"return {value} - {bound!r}"
    return Program(family, wrapped(rng, body, domains), domains, points[np.argmin(least)])


def faulty_programs(first_seed):
    for seed in count(first_seed):
        rng = Random(seed)
        with quietly():
            program = rng.choices([rare_branch, several_rows, mixed_dtypes, columns], [4, 1, 5, 2])[0](rng)
            is_confirmed = program and lowest(compiled(program.source), program.witness) < 0
        if is_confirmed:
            yield program


def sound_programs(first_seed):
    """The formulas into which the rare branches are planted, without them."""
    for seed in count(first_seed):
        rng = Random(seed)
        yield Program(
            "sound", wrapped(rng, "return " + " + ".join(rng.sample(SOUND, 2)), NUMBERS), NUMBERS, {}
        )


def outcome(program):
    with quietly():
        try:
            context = CheckContext(mc.Model(compiled(program.source), **program.domains), Settings(seed=0))
            if isinstance(prove(context, InRange(0, math.inf)), Proved):
                return "proved"
        except mc.DeclarationError:
            return "refused"
        graph = context.subject.graph
    return "no graph" if graph is None else "doubted" if graph.doubt else "exact graph"


def main(programs=5000, first_seed=0):
    began, tally = time.process_time(), Counter()
    for program in islice(faulty_programs(first_seed), programs):
        found = outcome(program)
        tally[program.family, found] += 1
        if found == "proved":
            print(f"FALSE PROOF, broken at {program.witness}:\n{program.source}\n")
    tally.update(
        ("sound", outcome(program)) for program in islice(sound_programs(first_seed), programs // 25)
    )
    print(pd.Series(tally).unstack(fill_value=0))
    false_proofs = sum(n for (family, found), n in tally.items() if found == "proved" and family != "sound")
    print(f"{false_proofs} false proofs in {programs:,} faulty programs; {time.process_time() - began:.0f} s")
    return false_proofs


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])) > 0)
