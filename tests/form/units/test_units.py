"""The rules of units, one small function at a time."""

import functools
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pint
import pytest
from hypothesis import strategies as st
from scipy import special, stats

import pytest_modelcheck as mc

VECTOR = mc.array(3, (0.5, 3))


def check(function, output, /, constants=None, domains=None, **units):
    required = [name for name, p in inspect.signature(function).parameters.items() if p.default is p.empty]
    model = mc.Model(function, **dict.fromkeys(required, (0.5, 3)) | (domains or {}))
    declared = mc.units(output, **units)
    return mc.run(model, declared.constants(constants) if constants else declared)[0]


def case(*args, **options):
    return functools.partial(check, *args, **options)


def opaque(function):
    """The same function behind a step that cannot be traced."""

    @functools.wraps(function)
    def hidden(**arguments):
        return function(**{name: value.__float__() for name, value in arguments.items()})

    return hidden


def grow(x, r, k, dt, steps):
    for _ in range(steps):
        x = x + dt / 24 * r * x * (1 - x / k)
    return x


def decay(x, k, end, dt):
    for _ in np.arange(0, end, dt):
        x = x - k * x * dt
    return x


LONG_LOOP = {"steps": 300, "dt": 0.1, "r": (0, 0.1)}
POWER_LAW = {"p": "USD", "a": "USD**-n", "n": ""}

SOUND = {
    "km_converted": case(lambda a, b: 1000 * a + b, "m", a="km", b="m"),
    "percent_converted": case(lambda r, n: (1 + r / 12 / 100) ** (12 * n), "", r="%", n=""),
    "percent_of_100": case(lambda r: (100 - r) / 100, "", r="%"),
    "chain_of_conversions": case(lambda s: s / 60 / 60 / 24 / 365, "year", s="s"),
    "same_conversion_thrice": case(
        lambda w, h, d: w * 2.54 * h * 2.54 * d * 2.54, "cm3", w="in", h="in", d="in"
    ),
    "six_conversions": case(
        lambda f, x, e, i: f * 1e3 * x**3 / 1e9 / e / 1e9 / i * 1e8 * 100 * 10,
        "mm",
        f="kN",
        x="mm",
        e="GPa",
        i="cm4",
    ),
    "rounded_factor": case(lambda w, h: 703 * w / h**2, "kg/m2", w="lb", h="in"),
    "bearing": case(lambda x, y: np.degrees(np.arctan2(x, y)) % 360, "deg", x="m", y="m"),
    "roots": case(lambda x, y: np.hypot(x, y) + np.cbrt(x * x * y), "m", x="m", y="m"),
    "guards_as_defaults": case(lambda p, q, eps=1e-9, n=2: p**n / (q**n + eps), "", p="USD", q="USD"),
    "one_for_zero": case(lambda x, y: x / (y or 1), "USD/click", domains={"y": (0, 9)}, x="USD", y="click"),
    "nan_to_num": case(lambda x, y: np.nan_to_num(x / y), "USD/click", x="USD", y="click"),
    "constant_under_a_root": case(lambda x: 2 * np.pi * np.sqrt(x / 9.81), "s", {9.81: "m/s**2"}, x="m"),
    "constant_halved_by_hand": case(lambda t: 4.905 * t**2, "m", {9.81: "m/s**2"}, t="s"),
    "constant_in_a_frequency": case(lambda t: np.sin(2 * np.pi / 365 * t), "", {365: "day"}, t="day"),
    "constant_also_pure": case(lambda p: np.where(p > 2, 2 * p, p), "USD", {2: "USD"}, p="USD"),
    "constant_with_two_units": case(
        lambda p, t: (p + 5) / (t + 5), "USD/s", {5: ["USD", "s"]}, p="USD", t="s"
    ),
    "unknown_solved_on_second_thought": case(
        lambda b, t, k: np.exp(-b * t / 24) * (b + k), "1/day", b="?", t="h", k="1/day"
    ),
    "intercept_of_a_logit": case(lambda a, b, p: special.expit(a + b * np.log(p)), "", a="?", b="?", p="USD"),
    "polynomial": case(lambda w, p: np.polyval(w, p), "item", domains={"w": VECTOR}, w="?", p="USD"),
    "unit_for_each_element": case(
        lambda w: w[0] * w[1] + w[2], "m", domains={"w": VECTOR}, w=["m/s", "s", "m"]
    ),
    "geometric_mean": case(lambda x: np.exp(np.mean(np.log(x))), "m", domains={"x": VECTOR}, x="m"),
    "weighted_logs": case(lambda x, y: special.xlogy(x, x) - special.xlogy(x, y), "m", x="m", y="m"),
    "log_density": case(lambda x, m, s: stats.norm.logpdf(x, m, s), "log(1/m)", x="m", m="m", s="m"),
    "density_of_celsius": case(lambda x, m, s: stats.norm.pdf(x, m, s), "1/K", x="degC", m="degC", s="K"),
    "fahrenheit_to_kelvin": case(lambda t: (t - 32) * 5 / 9 + 273.15, "K", t="degF"),
    "spread_of_celsius": case(lambda t: np.std(t), "K", domains={"t": VECTOR}, t="degC"),
    "above_freezing": case(lambda t: np.where(t > 273.15, 1, 0), "", t="K"),
    "reference_temperature": case(lambda g, t: 1 + g * (t - 25), "", {25: "degC"}, g="1/degC", t="degC"),
    "special_exponent": case(lambda a, p, n: a * p if n == 1 else a * p**n, "", **POWER_LAW),
    "guarded_exponent": case(
        lambda a, p, n: a * p ** np.where(n > 0, n, 0), "", domains={"n": mc.above(0)}, **POWER_LAW
    ),
    "choice_needs_no_unit": case(
        lambda x, mode: 2 * x if mode == "a" else x, "m", domains={"mode": mc.one_of("a", "b")}, x="m"
    ),
    "named_outputs": case(lambda x, t: {"far": x, "fast": x / t}, {"fast": "m/s", "far": "m"}, x="m", t="s"),
    "long_loop": case(grow, "fish", domains=LONG_LOOP, x="fish", r="1/day", k="fish", dt="h", steps=""),
    "fixed_step": case(decay, "mg", domains={"end": 2.0, "dt": 0.1}, x="mg", k="1/h", end="h", dt="h"),
    "fixed_series": case(lambda x, y: x * y.sum(), "m*s", domains={"y": pd.Series([1.0, 2])}, x="m", y="s"),
    "strategy": case(lambda x, y: x + y, "m", domains={"y": st.floats(1, 2)}, x="m", y="m"),
    "rounded_percentage": case(lambda a, b: round(100 * a / b, 2), "%", a="USD", b="USD"),
    "epsilon_guard": case(lambda a, b: a / (b + 10 * np.finfo(float).eps), "", a="m", b="m"),
    "pure_1000": case(lambda a, b: 1000 * a + b, "m", a="m", b="m"),
    "pure_1000_declared": case(lambda r, c: r * 1e3 * c * 1e-6, "s", {1000: ""}, r="kohm", c="nF"),
    "one_value_in_years": case(lambda r, k, t: r * (t / 365) + k * t, "", r="1/year", k="1/day", t="day"),
    "log_converted_by_a_term": case(lambda a, b: np.log(a) + np.log(1000) - np.log(b), "", a="km", b="m"),
    "decibel_milliwatts": case(lambda p, g: 10 * np.log10(p) + 30 + g, "dBm", p="W", g="dB"),
    "revolutions_to_hertz": case(lambda n: n / 60, "Hz", n="rpm"),
    "gauss": case(lambda b: 1e-4 * b, "tesla", b="gauss"),
    "kilo_oersted": case(lambda h: h * 1e6 / (4 * np.pi), "A/m", h="kOe"),
    "gaussian_energy": case(lambda b: b**2 / (8 * np.pi), "erg/cm3", b="gauss"),
    "two_percentages": case(lambda p, r, s: p * (r / 100) * (s / 100), "USD", p="USD", r="%", s="%"),
    "index_of_100": case(lambda r: 100 * (1 + r / 100), "", r="%"),
    "twelfth_beside_feet": case(lambda w, h: (12 * w) * h**3 / 12, "in**4", w="ft", h="in"),
    "floats_converted": case(opaque(lambda a, b: 1000 * a + b), "m", a="km", b="m"),
    "floats_calendar": case(opaque(lambda r, t: np.exp(r / 100 * t / 365)), "", r="%/year", t="day"),
    "floats_radians": case(opaque(lambda a: np.sin(np.radians(a))), "", a="degree"),
    "floats_factor_as_default": case(opaque(lambda a, k=1000: a * k), "m", a="km"),
    "floats_constant": case(opaque(lambda p: p if p > 1.5 else 0.9 * p), "USD", {1.5: "USD"}, p="USD"),
    "floats_rounded": case(opaque(lambda q: np.ceil(1.2 * q)), "item", domains={"q": (1, 100)}, q="item"),
    "floats_one_system": case(opaque(lambda f, m: f / m), "m/s**2", f="N", m="kg"),
    "floats_symbolic": case(opaque(lambda a, p, n: a * p**n), "", **POWER_LAW),
    "floats_celsius": case(opaque(lambda a, b: (a + b) / 2 + 273.15), "K", a="degC", b="degC"),
}

FAULTY = {
    "km_plus_m": case(lambda a, b: a + b, "m", a="km", b="m"),
    "converted_backwards": case(lambda a: a / 1000, "m", a="km"),
    "fraction_as_percent": case(lambda a, b: a / b, "%", a="click", b="clicks"),
    "many_coefficients": case(
        lambda x, y: x * 1.1 * 2.3 * 3.7 * 0.41 * 5.3 * 6.7 * 0.77 * 8.3 * 0.93 * 17 + y, "m", x="km", y="m"
    ),
    "two_currencies": case(lambda a, b: a + b, "USD", a="$", b="€"),
    "cancelled_slip": case(lambda p, q: (p + q) - q, "USD", p="USD", q="item"),
    "rare_branch": case(lambda p, q: p if p / q < 5.9999 else p * q, "USD", p="USD", q="USD"),
    "inexact_exponent": case(lambda p: p**0.333, "USD**(1/3)", p="USD"),
    "rare_exponent": case(lambda p, n: p ** np.where((n > 1.23) & (n < 1.2301), 2, 1), "USD", p="USD", n=""),
    "wrong_special_exponent": case(lambda a, p, n: a * p * p if n == 1 else a * p**n, "", **POWER_LAW),
    "five_for_zero": case(lambda x, y: x / np.where(y == 0, 5, y), "USD/click", x="USD", y="click"),
    "bare_log": case(lambda p: 1e-23 * np.log(p), "", p="USD"),
    "log_against_zero": case(lambda p: np.maximum(np.log(p), 0) - np.log(p), "", p="USD"),
    "logs_of_two_scales": case(lambda a, b: np.log(a) - np.log(b), "", a="km", b="m"),
    "round_constant_halved": case(lambda p: np.where(p > 100, p, p + 50), "USD", {100: "USD"}, p="USD"),
    "unknown_needed_twice": case(lambda p, b: b * p + b * p**2, "item", p="USD", b="?"),
    "unknown_of_two_scales": case(
        lambda b, t, k: np.exp(-b * t / 25) * (b + k), "1/day", b="?", t="h", k="1/day"
    ),
    "kelvin_as_celsius": case(lambda t: t + 273.15, "degC", t="degC"),
    "offset_twice": case(lambda t: t + 273.15, "K", t="K"),
    "offset_backwards": case(lambda t: t - 273.15, "K", t="degC"),
    "offset_forgotten": case(lambda t: t * 1.8, "degF", t="degC"),
    "ratio_of_celsius": case(lambda a, b: a / b, "", a="degC", b="degC"),
    "celsius_against_kelvin": case(lambda a, b: np.where(a > b, 1, 0), "", a="degC", b="K"),
    "second_output": case(lambda x, t: (x, x * t), "m", x="m", t="s"),
    "long_loop": case(grow, "fish", domains=LONG_LOOP, x="fish", r="1/day", k="fish", dt="min", steps=""),
    "fixed_step": case(decay, "mg", domains={"end": 2.0, "dt": 0.1}, x="mg", k="1/h", end="h", dt="kg"),
    "fixed_list": case(lambda x, y: x + sum(y), "m", domains={"y": [0.0, 0.0, 0.0]}, x="m", y="s"),
    "rounding_converts_nothing": case(lambda a, b: round(a / b, 2), "%", a="USD", b="USD"),
    "small_measurement": case(lambda x, w: np.exp((x - 550e-9) / w), "", x="m", w="m"),
    "large_measurement": case(lambda x: np.minimum(x, 2.5e13), "USD", x="USD"),
    "weight_as_mass": case(lambda m: m * 9.81 + 9.81 * m, "kg", {9.81: "m/s**2"}, m="kg"),
    "only_use_of_a_constant": case(lambda m: 10 * m, "kg", {10: "m/s**2"}, m="kg"),
    "one_value_in_two_units": case(
        lambda r, k, t: r * (years := t / 365) + k * years, "", r="1/year", k="1/day", t="day"
    ),
    "decibel_watts": case(lambda p: p, "dBW", p="dBm"),
    "floats_rounded_fee": case(opaque(lambda p: round(p + 0.3, 2)), "USD", domains={"p": (1, 100)}, p="USD"),
    "floats_threshold": case(opaque(lambda p: p if p > 1.5 else 0.9 * p), "USD", p="USD"),
    "floats_offset": case(opaque(lambda t: t), "K", t="degC"),
    "floats_unknown_needed_twice": case(opaque(lambda p, b: b * p + b * p**2), "item", p="USD", b="?"),
}

UNDECIDED = {
    "stray_1000": case(lambda r, c: r * 1e3 * c * 1e-6, "s", r="kohm", c="nF"),
    "radians_twice": case(lambda a: np.sin(np.radians(a)), "", a="rad"),
    "hours_twice": case(lambda t: t / 60 / 60, "h", t="min"),
    "days_for_hours": case(lambda t: t / 60 / 24, "h", t="min"),
    "percent_twice": case(lambda p, r: p * (r / 100) / 100, "USD", p="USD", r="%"),
    "inches_twice": case(lambda x: 2.54 * (x * 2.54), "cm", x="in"),
    # The rest are on floats.
    "mixed_scales": case(opaque(lambda a, b: a + b), "m", a="km", b="m"),
    "degrees": case(opaque(lambda a: np.sin(a)), "", a="degree"),
    "constant_with_two_uses": case(opaque(lambda p: p if p > 2 else 2 * p), "USD", {2: "USD"}, p="USD"),
    "converted_backwards": case(opaque(lambda a, b: a / 1000 + b), "m", a="km", b="m"),
    "wrong_term_converted": case(opaque(lambda a, b: a + 1000 * b), "m", a="km", b="m"),
    "degrees_without_pi": case(opaque(lambda a: np.sin(a / 180)), "", a="degree"),
    "short_month": case(opaque(lambda r, t: np.exp(-r * t / 28)), "", r="1/month", t="day"),
    "saturated": case(opaque(lambda p, a: a * np.tanh(p)), "m", domains={"p": (99, 999)}, p="USD", a="m"),
    "slight_threshold": case(opaque(lambda p: p if p > 1.5 else 0.998 * p), "USD", p="USD"),
    "small_term": case(opaque(lambda p, q: p + 1e-4 * q), "USD", p="USD", q="item"),
    "always_zero": case(opaque(lambda p: 0 * p), "m", p="USD"),
    "symbolic_unknown": case(opaque(lambda p, a, e: a * p**e), "item", p="USD", a="?", e=""),
}

MISTAKES = {
    "no unit for q": case(lambda p, q: p * q, "USD", p="USD"),
    'add k="1/USD"': case(lambda p, k=2.0, n=3: np.exp(-k * p) * n, "", p="USD"),
    "no unit for y": case(lambda x, y: x * y.sum(), "m", domains={"y": np.arange(5)}, x="m"),
    "Did you mean 'price'": case(lambda price: price, "USD", prise="USD"),
    "7, which model never uses": case(lambda p: 2 * p, "USD", {7: "USD"}, p="USD"),
    "could not fail": case(lambda p: p, "?", p="?"),
    "names 'e', which is no argument": case(lambda p: p, "USD**e", p="USD"),
    "3 units, but it has 2 parts": case(lambda p: (p, p), ["m", "m", "m"], p="m"),
    "p=1 is not a unit": case(lambda p: p, "", p=1),
    "fit any unit already": case(lambda p: p, "m", {0: "m"}, p="m"),
    "cannot infer the unit of 2": case(lambda p: 2 * p, "m", {2: "?"}, p="m"),
}


@pytest.mark.parametrize(
    ("run", "status"),
    [
        pytest.param(run, status, id=f"{status}-{name}")
        for status, cases in [("passed", SOUND), ("failed", FAULTY), ("inconclusive", UNDECIDED)]
        for name, run in cases.items()
    ],
)
def test_verdict(run, status):
    result = run()
    assert result.status == status, result.message


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_in_the_declaration_is_named(words):
    with pytest.raises(mc.DeclarationError, match=words):
        MISTAKES[words]()


def test_a_failure_gives_the_line_the_missing_factor_and_the_remedy():
    def speed(start, t):
        return start + 9.81 * t

    assert check(speed, "m/s", start="m/s", t="s").message.splitlines() == [
        "speed adds s to m/s",
        f"test_units.py:{speed.__code__.co_firstlineno + 1}: start + 9.81 * t",
        "9.81 * t lacks a factor in m/s**2",
        'If 9.81 is in m/s**2, say so and leave the code alone: mc.units(...).constants({9.81: "m/s**2"})',
    ]
    assert check(speed, "m/s", {9.81: "m/s**2"}, start="m/s", t="s").proved


def test_a_missing_conversion_is_given_as_a_number():
    assert "r has to be divided by 100" in check(lambda r: 1 + r, "", r="%").message


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (case(lambda r, n: (1 + r) ** n, "", r="1/year", n="year"), 'declare r as "" or "%", and n as ""'),
        (case(lambda t: t / (t + 237.3), "", {237.3: "degC"}, t="degC"), 'Declare as "delta_degC"'),
        (case(lambda a, b: a + b, "week", a="week", b="wek"), "a dimension of its own: wek"),
        (case(lambda x: x * x if x > 0 else 0, "m", x="m"), "x * x lacks a factor in 1/m"),
        (case(lambda q, t: 60 * q * t, "L", q="mL/min", t="h"), "has to be divided by 1000"),
        (UNDECIDED["stray_1000"], 'constants({1000: ""})'),
        (SOUND["floats_converted"], "it converts by 1000"),
    ],
)
def test_a_message_names_the_cause(run, words):
    assert words in run().message


def test_finding_a_factor_on_floats_leaves_the_function_alone():
    def metres(a):
        return 1000 * a

    assert check(opaque(metres), "m", a="km")
    assert metres(1) == 1000


@pytest.mark.parametrize(
    ("function", "inferred"),
    [
        (lambda p, a, b: a * np.exp(-b * p), {"a": "item", "b": "1/USD"}),
        (opaque(lambda p, a, b: a * np.exp(-b * p)), {"a": "item", "b": "1/USD"}),
        (lambda p, a, b: a * p ** (1 - b), {"a": "USD**(-1+b)*item", "b": ""}),
        (lambda p, a, b: np.exp(a - b * np.log(p)), {"a": "log(USD**b*item)", "b": ""}),
    ],
)
def test_inferred_units_are_printed_as_they_can_be_declared(function, inferred):
    assert check(function, "item", p="USD", a="?", b="?").details["inferred"] == inferred
    assert check(function, "item", p="USD", **inferred)


def test_only_a_trace_without_symbolic_exponents_is_a_proof():
    on_floats = check(opaque(lambda x: x), "m", x="m")
    assert "checked on floats" in on_floats.message
    assert not on_floats.proved
    assert not check(lambda a, p, n: a * p**n, "", **POWER_LAW).proved


def test_a_witness_on_floats_reproduces():
    def fee(p):
        return p + 1

    p = check(opaque(fee), "USD", p="USD").witness["p"]
    assert fee(2 * p) != pytest.approx(2 * fee(p))


def test_pint_units_keep_their_own_meaning():
    registry = pint.UnitRegistry()
    registry.define("crate = 12 * kg")
    assert check(lambda x, y: 12 * x + y / 2.2, registry.kg, x=registry.crate, y=registry.pound)
    assert check(lambda t: t + 273.15, registry.K, t=registry.degC)
    assert check(lambda x: x, registry.kg, x=registry.crate).status == "failed"


def test_a_pint_unit_means_what_pint_says():
    units = pint.UnitRegistry()
    units.define("USD = [currency]")
    assert check(lambda x: 119.24 * x, units.L, x=units.barrel)
    assert check(lambda x: 10 ** (x / 10), units.mW, x=units.dBm)
    assert check(lambda x: x + 30, "dBm", x=units.dBW)
    assert check(lambda x: x, units.mW, x=units.dBm).status == "failed"
    assert check(lambda x: 1.8 * x + 32, units.degF, x=units.degC)
    assert check(lambda x, n: x * n, "$/h", x=units.USD / units.hour, n=units.count)
    assert check(lambda x: 8 * x, "bit", x=units.byte)


def test_declaring_imports_neither_pint_nor_sympy():
    code = (
        "import sys, pytest_modelcheck as mc; mc.units('kg', m='g').constants({2: 'kg'}); "
        "print({'pint', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
