from math import inf, nan

import numpy as np
import pytest

import pytest_modelcheck as mc


def demand(price, a, b):
    return a * np.exp(-b * price)


def model(**changes):
    return mc.Model(demand, **{"price": (0, 10), "a": (1, 9), "b": (0.1, 2), **changes})


MISTAKES = {
    "misspelt domain": (lambda: [model(prise=(0, 1))], "no argument 'prise'", "Did you mean 'price'?"),
    "missing domain": (lambda: [mc.Model(demand, price=(0, 1))], "a domain for a, b"),
    "called function": (lambda: [mc.Model(demand(1, 2, 3))], "Do not call it"),
    "reversed range": (lambda: [model(a=(9, 1))], "a=(9, 1) is reversed", "(1, 9)"),
    "nan in a range": (lambda: [model(a=(nan, 1))], "a=(nan, 1)", "two numbers"),
    "None as an end": (lambda: [model(a=(0, None))], "write inf"),
    "list for a range": (lambda: [model(a=[1, 9])], "ambiguous", "mc.one_of(1, 9)"),
    "empty range": (lambda: [model(a=mc.inside(1, 1))], "holds no number"),
    "uncalled domain": (lambda: [model(a=mc.above)], "parentheses"),
    "too many inputs": (lambda: [model(a=mc.array((10**6, 10**6), (0, 1)))], "limit of 5,000 inputs"),
    "too many outputs": (lambda: [model(price=np.ones(10**6))], "limit of 100,000", "mc.table"),
    "misspelt argument": (lambda: [model(), mc.decreasing("pirce")], "'pirce'", "Did you mean 'price'?"),
    "misspelt in where": (lambda: [model().where(lambda pirce: pirce > 1)], "'pirce'"),
    "empty where": (lambda: [model(), mc.finite().where(lambda price: price < 0)], "No point", "Loosen"),
    "where gives a number": (lambda: [model().where(lambda price: price - 1)], "True or False"),
    "where given a value": (lambda: [model().where(True)], "needs a function"),
    "nothing to vary": (lambda: [model(price=1, a=2, b=3), mc.finite()], "nothing to vary"),
    "fixed argument": (lambda: [model(price=1), mc.decreasing("price")], "price is fixed"),
    "returns None": (lambda: [mc.Model(lambda x: None, x=(0, 1))], "returns None"),
    "returns text": (lambda: [mc.Model(lambda x: "high", x=(0, 1))], "a str"),
    "returns nothing": (lambda: [mc.Model(lambda x: [], x=(0, 1))], "no numbers"),
    "slip in the model": (lambda: [mc.Model(lambda x: x + rate, x=(0, 1))], "NameError"),  # noqa: F821
    "reversed bounds": (lambda: [model(), mc.between(1, 0)], "reversed"),
    "bounds that bound nothing": (lambda: [model(), mc.between(nan, 1)], "low=nan"),
    "limit with no value": (lambda: [model(), mc.limit("price", inf)], "equals="),
    "limit's value moves": (lambda: [model(), mc.limit("price", inf, equals="price")], "like="),
    "limit's side": (lambda: [model(), mc.limit("price", 1, equals=0, side="up")], "'left' or 'right'"),
    "compared with itself": (
        lambda: [model(), mc.reduces_to(lambda output: output, when={"b": 0})],
        "itself",
    ),
    "empty when": (lambda: [model(), mc.reduces_to("a", when={})], "by argument name"),
    "holds ignores output": (lambda: [model(), mc.holds(lambda price: price >= 0)], "`output`"),
    "idle transform": (lambda: [model(), mc.invariant(lambda a: {"a": a})], "changes no argument"),
    "transform's value": (lambda: [model(), mc.invariant(lambda a: 2 * a)], "by name"),
    "wrong kind of subject": (lambda: [model(), mc.unbiased()], "checks an mc.Study"),
    "no subject": (lambda: [demand, mc.finite()], "must be an mc.Model"),
    "uncalled check": (lambda: [model(), mc.finite], "parentheses"),
    "list of checks": (lambda: [model(), [mc.finite()]], "Unpack"),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_remedy(mistake, refused):
    refused(*mistake)


def test_xfail_excuses_a_failure_and_nothing_else(refused):
    assert mc.run(model(), mc.increasing("price").xfail("demand falls"))
    assert not mc.run(model(), mc.decreasing("price").xfail("it does hold"))
    refused(lambda: [model(), mc.increasing("pirce").xfail("demand falls")], "'pirce'")
