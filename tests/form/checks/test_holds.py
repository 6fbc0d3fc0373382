import pytest_modelcheck as mc


def test_holds(passes, fails, either_way):
    revenue_is_capped = mc.holds(lambda output, p: output * p <= 1.001)
    passes(mc.Model(either_way(lambda p, e: p**-e), p=(1, 100), e=(1, 3)), revenue_is_capped)
    fails(mc.Model(either_way(lambda p, e: p**-e), p=(1, 100), e=(0.99, 3)), revenue_is_capped, "is false")
