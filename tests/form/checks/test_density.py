import math
from itertools import pairwise
from math import inf

import numpy as np
import pytest
from scipy import special, stats
from scipy.integrate import quad

import pytest_modelcheck as mc

REAL, COUNT = (-inf, inf), mc.integers(0, inf)
CENTRES = np.array([-812.5, 3.25, 47113.75])


def normal(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def gamma(x, shape, rate):
    return np.exp(shape * np.log(rate) + (shape - 1) * np.log(x) - rate * x - special.gammaln(shape))


def poisson(x, rate):
    return np.exp(special.xlogy(x, rate) - rate - special.gammaln(x + 1))


def with_far_spike(x, a):
    centre = 1000 * np.sin(a) + 5000
    return 0.9 * normal(x, 0, 1) + 0.1 * normal(x, centre, 1e-4)


GAMMA = mc.Model(gamma, x=mc.above(0), shape=(0.05, 20), rate=(0.5, 5))
POISSON = mc.Model(poisson, x=COUNT, rate=(0.1, 30))

SOUND = {
    "narrow_and_far": (normal, {"x": REAL, "mean": (-1e4, 1e4), "sd": (1e-3, 10)}),
    "any_scale": (normal, {"x": REAL, "mean": REAL, "sd": mc.above(0)}),
    "tiny_units": (normal, {"x": REAL, "mean": (4e-19, 7e-19), "sd": (1e-21, 1e-20)}),
    "singular_at_0": (gamma, GAMMA.domains),
    "singular_at_both_ends": (
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / special.beta(a, b),
        {"x": mc.inside(0, 1), "a": (0.05, 5), "b": (0.05, 5)},
    ),
    "singular_inside": (
        lambda x, a: np.exp(-np.sqrt(abs(x - a * a - 1))) / (4 * np.sqrt(abs(x - a * a - 1))),
        {"x": REAL, "a": (1, 2)},
    ),
    "heavy_tail": (lambda x, a: a * x ** (-a - 1), {"x": (1, inf), "a": (0.02, 5)}),
    "wide_lognormal": (
        lambda x, mean, sd: normal(np.log(x), mean, sd) / x,
        {"x": mc.above(0), "mean": (-30, 30), "sd": (0.01, 9)},
    ),
    "jumps": (
        lambda x, a, w: np.where((a < x) & (x < a + w), 1 / w, 0),
        {"x": REAL, "a": (-50, 50), "w": (1e-3, 5)},
    ),
    "overflows_far_out": (
        lambda x, s: np.exp(-x / s) / (s * (1 + np.exp(-x / s)) ** 2),
        {"x": REAL, "s": (1, 3)},
    ),
    "far_spike": (with_far_spike, {"x": REAL, "a": (0, 3)}),
    "spikes_from_data": (lambda x, w: sum(normal(x, c, w) for c in CENTRES) / 3, {"x": REAL, "w": (1e-3, 1)}),
    "float32": (lambda x, s: np.float32(np.exp(-np.float32(x / s)) / s), {"x": (0, inf), "s": (0.1, 9)}),
    "large_counts": (poisson, {"x": COUNT, "rate": (1, 1e6)}),
    "zipf": (lambda x, a: x**-a / special.zeta(a), {"x": mc.integers(1, inf), "a": (1.2, 4)}),
    "rare_events": (lambda x, p: p * np.exp(x * np.log1p(-p)), {"x": COUNT, "p": (1e-9, 0.5)}),
    "even_counts": (lambda x, rate: (x % 2 == 0) * poisson(x / 2, rate), {"x": COUNT, "rate": (1, 900)}),
    "choices": (lambda x, p: p * (x == 1) + (1 - p) * (x == -1), {"x": mc.one_of(-1, 1), "p": (0, 1)}),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_hard_density_passes_and_fails_once_it_is_off_by_a_hundredth(name, passes, fails):
    function, domains = SOUND[name]
    model = mc.Model(function, **domains)
    passes(model, mc.density("x"))
    fails(model, mc.density("x").of(lambda output: 0.99 * output), "to 0.99 over x")
    fails(model, mc.density("x").of(lambda output: 1.01 * output), "to 1.01 over x")


@pytest.mark.parametrize("name", ["far_spike", "jumps", "zipf"])
def test_code_that_takes_neither_a_trace_nor_arrays(name, passes, fails, untraceable):
    function, domains = SOUND[name]
    model = mc.Model(untraceable(function), **domains)
    passes(model, mc.density("x"))
    fails(model, mc.density("x").of(lambda output: 0.99 * output), "to 0.99 over x")


def test_a_textbook_formula_is_not_called_on_huge_counts(passes, fails):
    def mass(k, rate):
        if type(k) is int and k > 10_000:
            pytest.fail(f"factorial({k}) would take too long")
        return rate**k * math.exp(-rate) / math.factorial(k)

    model = mc.Model(mass, k=COUNT, rate=(0.1, 20))
    passes(model, mc.density("k"))
    fails(model, mc.density("k").of(lambda output: output / 2), "sums to 0.5")


def test_a_total_is_held_to_the_digits_of_its_dtype(passes, fails):
    model = mc.Model(lambda x: np.exp(-x * x / 2) / np.sqrt(2 * 3.14159), x=REAL)
    fails(model, mc.density("x"), "integrates to 1.0000004")
    passes(model, mc.density("x", atol=1e-6))


def test_a_fault_in_a_corner_or_on_a_branch_is_found(fails):
    truncated = mc.Model(normal, x=(0, inf), mean=(5, 20), sd=(0.2, 1))
    assert fails(truncated, mc.density("x")).witness == {"mean": 5, "sd": 1}
    rare = mc.Model(
        lambda x, rate: (rate if abs(rate - 2) > 1e-4 else 1) * np.exp(-rate * x), x=(0, inf), rate=(1, 9)
    )
    fails(rare, mc.density("x"), "integrates to 0.5")


def test_mass_too_many_in_a_narrow_peak_is_found(fails, either_way):
    model = mc.Model(either_way(lambda x, a: with_far_spike(x, a) + 0.1 * normal(x, 0, 1)), x=REAL, a=(0, 3))
    fails(model, mc.density("x"), "integrates to 1.1")


@pytest.mark.parametrize(
    ("function", "domain"),
    [
        (lambda x: normal(x, 1000, 1e-15), REAL),
        (lambda x: 0.5 * normal(x, 1000, 1e-15) + 0.5 * normal(x, 0, 1), REAL),
        (lambda x: 1 / (x * np.log(x) ** 2), (math.e, inf)),
    ],
)
def test_mass_that_floats_cannot_reach_is_neither_a_pass_nor_a_failure(function, domain):
    (result,) = mc.run(mc.Model(function, x=domain), mc.density("x"))
    assert result.status == "inconclusive", result


def test_sets_near_an_open_end_that_floats_cannot_resolve_are_counted(passes):
    def weibull(x, shape):
        return shape * x ** (shape - 1) * np.exp(-(x**shape))

    assert (
        "near an open end"
        in passes(mc.Model(weibull, x=(0, inf), shape=mc.above(0)), mc.density("x")).message
    )
    (declared,) = mc.run(mc.Model(weibull, x=(0, inf), shape=(0.01, 5)), mc.density("x"))
    assert declared.status == "inconclusive"


def test_an_improper_density_fails(fails):
    fails(mc.Model(lambda x: 1 / x, x=mc.above(0)), mc.density("x"), "at least")
    fails(mc.Model(lambda x: 0.5 / x, x=mc.integers(1, inf)), mc.density("x"), "sums to")


def test_a_negative_value_fails_though_the_total_is_1(fails):
    skewed = mc.Model(
        lambda x, skew: normal(x, 0, 1) * (1 + skew / 6 * (x**3 - 3 * x)), x=REAL, skew=(0, 0.2)
    )
    assert skewed.function(**fails(skewed, mc.density("x"), "is negative").witness) < 0


def test_a_breakdown_in_the_body_fails_and_where_gives_the_support(passes, fails):
    def semicircle(x, r):
        return 2 * math.sqrt(r * r - x * x) / (math.pi * r * r)

    model = mc.Model(semicircle, x=REAL, r=(1, 3))
    fails(model, mc.density("x"), "raises ValueError")
    passes(model, mc.density("x").where(lambda x, r: abs(x) < r))


def test_a_log_density_and_choices_by_name(passes, fails):
    shares = {"bus": 0.2, "car": 0.5, "rail": 0.3}
    model = mc.Model(lambda mode: math.log(shares[mode]), mode=mc.one_of(*shares))
    passes(
        model,
        mc.density("mode", log=True, sampler=lambda rng, n: rng.choice([*shares], n, p=[0.2, 0.5, 0.3])),
    )
    fails(
        model, mc.density("mode", log=True, sampler=lambda rng, n: rng.choice([*shares], n)), "does not draw"
    )
    fails(model, mc.density("mode"), "is negative")


@pytest.mark.parametrize(
    ("function", "domains"),
    [
        (gamma, {"x": mc.above(0), "shape": (1, 9), "rate": (1, 2)}),
        (poisson, {"x": COUNT, "rate": (200, 300)}),
    ],
)
def test_the_reproduce_line_gives_the_total(function, domains, fails):
    def model(**arguments):
        return 0.75 * function(**arguments)

    result = fails(mc.Model(model, **domains), mc.density("x"))
    line = result.message.rpartition("reproduce: ")[2]
    assert eval(line, {"model": model, "quad": quad, "pairwise": pairwise, "np": np}) == pytest.approx(0.75)
    assert result.picture.series[0].label == "mass 0.75"


def test_a_cdf(passes, fails):
    passes(GAMMA, mc.density("x", cdf=lambda x, shape, rate: special.gammainc(shape, rate * x)))
    off = mc.density("x", cdf=lambda x, shape, rate: special.gammainc(shape, 1.00001 * rate * x))
    fails(GAMMA, off, "cdf does not agree")
    passes(POISSON, mc.density("x", cdf=lambda x, rate: stats.poisson.cdf(x, rate)))
    fails(POISSON, mc.density("x", cdf=lambda x, rate: stats.poisson.cdf(x - 1, rate)), "cdf does not agree")


def test_a_sound_sampler_passes_with_the_same_draws_for_the_same_seed(passes):
    passes(GAMMA, mc.density("x", sampler=lambda rng, n, shape, rate: rng.gamma(shape, 1 / rate, n)))
    from_global_state = mc.density("x", sampler=lambda rng, n, rate: np.random.poisson(rate, n))
    before = np.random.get_state()[1].copy()
    assert passes(POISSON, from_global_state) == passes(POISSON, from_global_state)
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(
    "sampler",
    [
        lambda rng, n, sd: 1.02 * sd * rng.normal(size=n),
        lambda rng, n, sd: sd * rng.standard_t(50, n),
        lambda rng, n, sd: sd * (rng.random((n, 12)).sum(axis=1) - 6),
        lambda rng, n, sd: np.clip(rng.normal(0, sd, n), -3 * sd, 3 * sd),
    ],
)
def test_a_sampler_that_is_slightly_off_fails(sampler, fails):
    fails(
        mc.Model(normal, x=REAL, mean=0.0, sd=(1, 2)), mc.density("x", sampler=sampler), "does not draw from"
    )


def test_draws_that_the_argument_cannot_have_fail(fails):
    fails(
        POISSON,
        mc.density("x", sampler=lambda rng, n, rate: rng.poisson(rate, n) + 0.5),
        "outside the domain",
    )
    fails(GAMMA, mc.density("x", sampler=lambda rng, n: np.full(n, np.nan)), "draws nan")


@pytest.mark.parametrize(
    ("build", "saying"),
    [
        (lambda: (GAMMA, mc.density("y")), "no argument"),
        (lambda: (GAMMA, mc.density("x", "shape")), "True or False"),
        (lambda: (GAMMA, mc.density("x", cdf=0.5)), "must be a function"),
        (lambda: (GAMMA, mc.density("x", sampler=lambda n: n)), "a generator and a count"),
        (lambda: (GAMMA, mc.density("x", sampler=lambda rng, n: rng.random())), "returned 1"),
        (lambda: (GAMMA, mc.density("x", sampler=lambda rng, n: rng.randn(n))), "AttributeError"),
        (lambda: (mc.Model(normal, x=1.0, mean=0, sd=(1, 2)), mc.density("x")), "nothing to vary"),
        (lambda: (mc.Model(np.prod, a=mc.array(2, (0, 1))), mc.density("a")), "joint density"),
        (lambda: (mc.Model(lambda x: (x, x), x=(0, 1)), mc.density("x")), ".of("),
    ],
)
def test_a_mistake_in_the_declaration_is_named(build, saying, refused):
    refused(build, saying)


def test_a_logarithm_that_is_not_declared_fails_at_a_plain_place():
    (result,) = mc.run(mc.Model(stats.norm.logpdf, x=(-inf, inf), loc=(0, 1)), mc.density("x"))
    assert result.status == "failed"
    assert "log=True" in result.message
    assert abs(result.witness["x"]) < 10


def histogram(bins):
    return stats.rv_histogram(np.histogram(np.random.default_rng(0).normal(size=15 * bins), bins))


def test_the_lone_bins_in_the_tails_of_a_histogram_are_counted():
    binned = histogram(200)
    assert mc.run(mc.Model(binned.pdf, x=(-inf, inf)), mc.density("x", cdf=binned.cdf))
    (result,) = mc.run(mc.Model(lambda x: 0.999 * binned.pdf(x), x=(-inf, inf)), mc.density("x"))
    assert "integrates to 0.999 over x" in result.message
