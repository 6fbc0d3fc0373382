import pytest_modelcheck as mc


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
