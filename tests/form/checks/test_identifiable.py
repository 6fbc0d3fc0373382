import numpy as np

import pytest_modelcheck as mc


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
