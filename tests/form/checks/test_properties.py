import numpy as np
import pandas as pd
import pytest

import pytest_modelcheck as mc


def test_holds(passes, fails, either_way):
    revenue_is_capped = mc.holds(lambda output, p: output * p <= 1.001)
    passes(mc.Model(either_way(lambda p, e: p**-e), p=(1, 100), e=(1, 3)), revenue_is_capped)
    fails(mc.Model(either_way(lambda p, e: p**-e), p=(1, 100), e=(0.99, 3)), revenue_is_capped, "is false")


def test_invariant_may_leave_the_domain(passes, fails, either_way):
    doubled = mc.invariant(lambda p, income: {"p": 20 * p, "income": 20 * income})
    passes(mc.Model(either_way(lambda p, income: income / p), p=(1, 10), income=(10, 100)), doubled)
    illusion = either_way(lambda p, income: income / p**1.000001)
    fails(
        mc.Model(illusion, p=(1, 10), income=(10, 100)), doubled, "changes with the transform of p and income"
    )


def test_known_value_holds_for_all_the_other_arguments(passes, fails):
    model = mc.Model(lambda t, start, rate: start * (1 + rate) ** t, t=(0, 30), start=(1, 9), rate=(0, 0.2))
    passes(
        model,
        mc.known_value("start", at={"t": 0}),
        mc.known_value(121, at={"t": 2, "start": 100, "rate": 0.1}),
    )
    fails(model, mc.known_value("start", at={"t": 1}), "does not give start at t = 1")
    passes(model, mc.known_value(1.63, at={"t": 10, "start": 1, "rate": 0.05}, rtol=1e-3))
    fails(model, mc.known_value(1.63, at={"t": 10, "start": 1, "rate": 0.05}))


def test_a_zero_at_a_point_that_floats_only_come_near(passes, fails, either_way):
    passes(
        mc.Model(either_way(lambda x, a: a * (x * x - 2)), x=(0, 3), a=(1, 2)),
        mc.known_value(0, at={"x": 2**0.5}),
    )
    margin = mc.Model(either_way(lambda price, cost: 0.7 * price - cost), price=(0, 99), cost=(1, 50))
    passes(margin, mc.reduces_to(0, when={"price": lambda cost: cost / 0.7}))
    fails(margin, mc.reduces_to(0, when={"price": lambda cost: cost / 0.70000001}))


@pytest.mark.parametrize("beyond", [1e12, np.inf])
def test_a_cliff_beside_a_wrong_value_does_not_excuse_it(beyond, fails, either_way):
    model = mc.Model(either_way(lambda x, a: a if x <= 1 / 3 else beyond), x=(0, 1), a=(1, 2))
    fails(model, mc.known_value(0, at={"x": 1 / 3}))


def test_rows_without_a_value_show_nothing_about_batches(refused):
    refused(lambda: (mc.Model(lambda x: x * np.nan, x=(0, 1)), mc.elementwise("x")), "finite output")


def test_accurate_finds_cancellation(passes, fails):
    passes(mc.Model(lambda x: -np.expm1(-x) / x, x=mc.inside(0, 5)), mc.accurate())
    fails(mc.Model(lambda x: (1 - np.exp(-x)) / x, x=mc.inside(0, 5)), mc.accurate(), "loses its digits")


def test_accurate_excuses_what_rounding_the_inputs_explains(passes):
    passes(mc.Model(lambda a, b: np.sin(a * b) - 0.3 * b, a=(0, 1e4), b=(-2, 2)), mc.accurate())


def test_accurate_cannot_pass_without_a_graph(untraceable):
    (result,) = mc.run(mc.Model(untraceable(lambda x: x), x=(0, 1)), mc.accurate())
    assert result.status == "inconclusive"


def test_identifiable_names_only_the_tangled(passes, fails, either_way):
    domains = {"t": (0, 3), "a": (1, 2), "k": (0.2, 2), "scale": (0.5, 2)}
    check = mc.identifiable("a", "k", "scale")
    fails(
        mc.Model(either_way(lambda t, a, k, scale: a * np.exp(-k * scale * t)), **domains),
        check,
        "k and scale are tangled",
    )
    passes(mc.Model(either_way(lambda t, a, k, scale: a * np.exp(-k * t**scale)), **domains), check)
    fails(
        mc.Model(either_way(lambda t, a, k, scale: a * np.exp(-k * t)), **domains),
        check,
        "not depend on scale",
    )


@pytest.mark.parametrize("domain", [(0, 100), mc.array(6, (0, 100))])
def test_elementwise(domain, passes, fails):
    passes(mc.Model(lambda spend: np.tanh(spend / 50), spend=domain), mc.elementwise("spend"))
    scaled_by_batch = mc.Model(lambda spend: np.tanh(spend / (1 + np.max(spend))), spend=domain)
    fails(scaled_by_batch, mc.elementwise("spend"), "depends on the rest of the batch")


class TestBallpark:
    model = mc.Model(lambda price, a, b: a * np.exp(-b * price), price=(0, 10), a=(1, 1e3), b=(0.01, 2))
    shelf = pd.DataFrame({"price": np.linspace(1, 5, 40), "store": "north"})
    sold = 100 * np.exp(-0.4 * shelf.price)

    def check(self, guess, **options):
        return mc.ballpark(guess, features=self.shelf, response=self.sold, **options)

    def test_guesses_against_the_response(self, passes, fails):
        passes(self.model, self.check({"a": 150, "b": 0.5}))
        fails(self.model, self.check({"a": 2, "b": 0.5}), "times too small")
        fails(self.model, self.check({"a": -150, "b": 0.5}), "wrong sign")

    def test_fitted_values_against_the_guesses(self, passes, fails):
        passes(self.model, self.check({"a": 150, "b": 0.5}, fitted=np.array([100, 0.4])))
        fails(self.model, self.check({"a": 150, "b": 0.5}, fitted={"b": 0.004, "a": 100}), "b = 0.004 is far")
