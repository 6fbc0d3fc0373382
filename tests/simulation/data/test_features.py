"""Sources of features, and the teacher network."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import pytest_modelcheck as mc

COLUMNS = {"row": np.arange(12), "shop": np.repeat([7, 3, 5], [3, 4, 5])}
TABLES = [COLUMNS, pd.DataFrame(COLUMNS, index=range(100, 112)), pl.DataFrame(COLUMNS)]


def draw(source, n, seed=0):
    return source(np.random.default_rng(seed), n)


def features(source, n=50_000):
    return draw(mc.Simulator(lambda X: 0, features=source, noise=1), n)[0]


def test_a_dict_of_sources():
    X = features(
        {
            "frozen": stats.expon(scale=2),
            "new_style": stats.Normal(mu=3, sigma=1) if hasattr(stats, "Normal") else stats.norm(3),
            "range": (3, 5),
            "price": mc.two_point(5, 3, share=0.25),
            "real": mc.resample(pd.DataFrame({"x": [5, 7]})),
            "own": lambda rng, n: np.full(n, 7),
        }
    )
    assert all(type(column) is np.ndarray and column.ndim == 1 for column in X.values())
    assert [column.mean() for column in X.values()] == pytest.approx([2, 3, 4, 4.5, 6, 7], abs=0.04)


def test_correlated_features():
    covariance = np.array([[4, -1], [-1, 1]])
    X = features(mc.correlated(covariance, mean=[1, 2]))
    assert np.cov(X.T) == pytest.approx(covariance, abs=0.08)
    assert X.mean(axis=0) == pytest.approx([1, 2], abs=0.04)
    assert list(features(mc.correlated(pd.DataFrame(covariance, columns=["u", "v"])))) == ["u", "v"]


@pytest.mark.parametrize(
    "table", [*TABLES, pd.Series(range(12)), pl.Series(range(12)), np.eye(12), np.arange(12)], ids=type
)
@pytest.mark.parametrize("source", [mc.resample, mc.fixed])
def test_a_table_keeps_its_type(table, source):
    drawn = draw(source(table), 5)
    assert type(drawn) is type(table)
    assert len(drawn["row"] if isinstance(drawn, dict) else drawn) == 5


def test_a_pair_is_resampled_row_by_row():
    x, y = draw(mc.resample((np.arange(9), 2 * np.arange(9))), 30)
    assert len(set(x)) > 5 and list(y) == list(2 * x)


def test_a_fixed_design_keeps_its_order_and_index_and_sets_n():
    design = mc.fixed(TABLES[1])
    study = mc.Study(mc.Simulator(lambda row: row, features=design, noise=1), np.mean)
    assert (study.n, study.max_n) == (12, 12)
    pd.testing.assert_frame_equal(study.data(5, 0)[0], TABLES[1].head(5))


@pytest.mark.parametrize("table", TABLES, ids=type)
def test_without_replacement_no_row_repeats(table):
    rows = list(draw(mc.resample(table, replace=False), 12)["row"])
    assert rows != sorted(rows) == list(range(12))


@pytest.mark.parametrize("wrap", [lambda source: source, lambda source: {"x": source, "z": (0, 1)}])
def test_without_replacement_n_is_capped_before_any_fit(wrap):
    fits = []
    data = mc.Simulator(lambda X: 0, features=wrap(mc.resample(np.arange(500.0), replace=False)), noise=1)
    words = r"capped at 500 \(the table has no more rows, and replace=False\)"
    with pytest.raises(mc.DeclarationError, match=words):
        mc.Study(data, fits.append, n=501)
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(mc.Study(data, fits.append, truth=0), mc.consistent())
    assert not fits


@pytest.mark.parametrize("replace", [True, False])
def test_blocks_are_runs(replace):
    rows = draw(mc.resample(np.arange(1000), replace, block=4), 42)
    assert len(rows) == 42 and (np.diff(rows[:40].reshape(10, 4)) == 1).all() and np.ptp(rows) > 400


@pytest.mark.parametrize("table", TABLES, ids=type)
@pytest.mark.parametrize("by", ["shop", list("aaabbbbccccc")])
def test_groups_stay_whole_and_n_counts_them(table, by):
    groups = {0: [0, 1, 2], 3: [3, 4, 5, 6], 7: [7, 8, 9, 10, 11]}
    rows = list(draw(mc.resample(table, by=by), 20)["row"])
    starts = [row for row in rows if row in groups]
    assert len(starts) == 20 and set(starts) == set(groups)
    assert rows == [row for start in starts for row in groups[start]]
    assert mc.Study(mc.resample(table, replace=False, by=by), len).max_n == 3


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: mc.resample(COLUMNS, 100), "The study's n sets the size"),
        (lambda: mc.resample(COLUMNS, by="shops"), "Did you mean 'shop'"),
        (lambda: mc.resample(COLUMNS, by=[1, 2]), "a label for each row"),
        (lambda: mc.resample(COLUMNS, by="shop", block=2), "not both"),
        (lambda: mc.resample(COLUMNS, block=13), "from 1 to 12"),
        (lambda: mc.resample("sales.csv"), "must be a DataFrame"),
        (lambda: mc.resample(pd.DataFrame({"x": []})), "has 0 rows"),
        (lambda: mc.fixed({"x": [1], "y": [1, 2]}), "has 1 and 2 rows"),
        (lambda: mc.correlated([[1, 2], [2, 1]]), "no negative eigenvalue"),
        (lambda: mc.correlated(0.5), "symmetric matrix"),
        (lambda: mc.correlated(np.eye(2), names=["x", "x"]), "2 different names"),
        (lambda: mc.two_point(1, 2, share=20), "It is a share"),
        (lambda: mc.two_point(1, 1), "two different values"),
        (lambda: mc.Network(3), "must list the widths"),
        (lambda: mc.Network((3, 0, 1)), "a width"),
        (lambda: mc.Network((10**4, 10**4, 1)), "over 10,000,000 weights"),
        (lambda: mc.Network((3, 5, 1), "tahn"), "Did you mean 'tanh'"),
        (lambda: mc.Network((3, 5, 1), ["tanh"] * 3), "one entry a hidden layer"),
        (lambda: mc.Network((3, 5), weights=[np.ones((5, 3))]), r"shapes \[\(3, 5\)\]"),
        (lambda: mc.Network((3, 5, 1))(np.ones((9, 2))), "takes 3 features"),
        (lambda: mc.Network((3, 5, 1)).layer(3), "from 1 to 2"),
    ],
)
def test_mistakes(declare, words):
    with pytest.raises(mc.DeclarationError, match=words):
        declare()


def share_left_by_a_line(X, y):
    design = np.column_stack([np.ones(len(X)), X])
    return np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y)


@pytest.mark.parametrize("layers", [(3, 10, 10, 1), (1, 10, 1), (2, 3, 1)], ids=str)
@pytest.mark.parametrize("activation", ["tanh", "relu", "sigmoid"])
def test_a_default_network_has_unit_variance_and_is_far_from_linear(layers, activation):
    X = np.random.default_rng(1).normal(size=(20_000, layers[0]))
    for seed in range(5):
        y = mc.Network(layers, activation, seed)(X)
        assert (y.mean(), y.var()) == pytest.approx((0, 1), abs=0.1)
        assert share_left_by_a_line(X, y) > 0.08


def test_a_networks_seed_settles_it():
    first, again, other = (mc.Network((2, 4, 1), seed=seed)([[1, 2]]) for seed in (1, 1, 2))
    assert first == again != other


def test_supplied_weights_and_an_activation_a_layer():
    weights, biases = [[[1, -1]], [[2], [3]], [[1]]], [[0, 1], [-3], [0]]
    network = mc.Network((1, 2, 1, 1), ["relu", np.square, "sigmoid"], weights=weights, biases=biases)
    assert network.layer(1)([2.0, -1.0]).tolist() == [[2, 0], [0, 2]]
    assert network([2.0, -1.0]) == pytest.approx(1 / (1 + np.exp([-1, -9])))


def test_weights_from_ranges():
    network = mc.Network((5, 40, 1), weights=(2, 3), biases=(-1, 0))
    weights, biases = (np.concatenate(parts, axis=None) for parts in (network.weights, network.biases))
    assert 2 <= weights.min() < 2.1 and 2.9 < weights.max() <= 3
    assert -1 <= biases.min() < biases.max() <= 0


def test_a_network_makes_correlated_features():
    X = features(mc.Network((2, 6, 5)))
    assert X.shape[1] == 5 and np.abs(np.corrcoef(X.T) - np.eye(5)).max() > 0.7
