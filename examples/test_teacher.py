"""A network that cannot learn a known network of its own shape should not be trusted with real data."""

import pytest
from sklearn.neural_network import MLPRegressor

import pytest_modelcheck as mc


def student(max_iter):
    return MLPRegressor(
        hidden_layer_sizes=(10, 10), activation="tanh", solver="lbfgs", alpha=0.1, max_iter=max_iter
    )


@pytest.fixture
def data():
    teacher = mc.Network((3, 10, 10, 1), activation="tanh")
    return mc.Simulator(teacher, features=3, noise=0.3)


# A network is costly. By default, some 700 more fits would guard against a start that goes wrong once in 100.
learns = mc.learns_teacher(1.15, replicates=20)


@learns
def test_the_student_learns_the_teacher(data):
    return mc.Study(data, student(max_iter=300))


@learns.xfail("ten iterations stop it short, however much data it gets")
def test_a_student_that_stops_early(data):
    return mc.Study(data, student(max_iter=10))
