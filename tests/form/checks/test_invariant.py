import pytest_modelcheck as mc


def test_invariant_may_leave_the_domain(passes, fails, either_way):
    doubled = mc.invariant(lambda p, income: {"p": 20 * p, "income": 20 * income})
    passes(mc.Model(either_way(lambda p, income: income / p), p=(1, 10), income=(10, 100)), doubled)
    illusion = either_way(lambda p, income: income / p**1.000001)
    fails(
        mc.Model(illusion, p=(1, 10), income=(10, 100)), doubled, "changes with the transform of p and income"
    )
