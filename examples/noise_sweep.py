"""How a (1, 3, 1) student's test error on a (1, 10, 1) teacher grows with the noise.

An experiment, not a test: run `python examples/noise_sweep.py`. It makes 3,600 fits, some minutes' work.
"""

import numpy as np
from scipy.special import expit

import pytest_modelcheck as mc

TEACHER = mc.Network(
    (1, 10, 1),
    activation="sigmoid",
    weights=[
        [-5.789889, 8.353356, -4.472242, -1.392347, -8.787826,
         6.399926, -6.92657, -0.641303, 3.041411, -2.338694],
        [0.182123, -1.247697, 1.104629, 5.602523, -7.32889,
         -6.075449, 7.048843, -8.134805, -1.996783, 2.084148],
    ],
    biases=[
        [-1.630859, 0.222462, 2.233309, 2.417, 2.655515,
         2.47485, -0.513321, 1.341417, -1.529029, -1.359382],
        [-0.905927],
    ],
)  # fmt: skip
NOISE = [0.5, 1, 1.5, 2, 2.5, 3]


def student(X, y, rng):
    """5,000 steps of gradient descent on the MSE at rate 0.1, from weights in the teacher's ranges."""
    inputs = np.vstack([X[:, 0], np.ones(len(y))])
    inner = np.column_stack([rng.uniform(-10, 10, 3), rng.uniform(-3, 3, 3)])
    outer, offset = rng.uniform(-10, 10, 3), rng.uniform(-3, 3)
    for _ in range(5000):
        hidden = expit(inner @ inputs)
        step = (outer @ hidden + offset - y) * (0.1 * 2 / len(y))
        inner -= outer[:, None] * ((hidden * (1 - hidden) * step) @ inputs.T)
        outer -= hidden @ step
        offset -= step.sum()
    return lambda new: expit(new * inner[:, 0] + inner[:, 1]) @ outer + offset


def make_study(noise):
    data = mc.Simulator(TEACHER, features=lambda rng, n: rng.random((n, 1)), noise=noise)
    return mc.Study(data, student, n=100)


if __name__ == "__main__":
    for fit, replicates in [(student, 300), (mc.best_of(3, student), 100)]:
        experiment = mc.sweep(make_study, noise=NOISE, fit=fit, replicates=replicates)
        print(experiment.summary().where(measure="test_rmse"), end="\n\n")
