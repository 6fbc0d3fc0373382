"""linearmodels and DoubleML, against what each library itself reports."""

import doubleml
import numpy as np
import pandas as pd
import pytest
from linearmodels import IV2SLS, PanelOLS
from sklearn.linear_model import LinearRegression

import pytest_modelcheck as mc


def confounded(rng, n):
    z, u, w, e = rng.normal(size=(4, n))
    x = z + u + w
    index = pd.MultiIndex.from_product([range(n // 5), range(5)])
    return pd.DataFrame({"z": z, "w": w, "x": x, "y": 1 + 2 * x + w + u + e}, index=index)


@pytest.mark.parametrize(
    "model",
    [
        lambda df: IV2SLS.from_formula("y ~ 1 + w + [x ~ z]", df.reset_index(drop=True)),
        lambda df: PanelOLS(df.y, df[["w", "x"]], entity_effects=True),
    ],
    ids=["iv", "panel"],
)
def test_linearmodels(model, record):
    study = mc.Study(confounded, lambda df: model(df).fit(debiased=True), truth={"x": 2})
    found, own = record(study, level=0.8), study.replay(100, 0)
    expected = [own.params["x"], own.std_errors["x"], *own.conf_int(0.8).loc["x"], own.pvalues["x"]]
    assert np.ravel([found.estimate, found.se, found.low, found.high, found.pvalue]) == pytest.approx(
        expected
    )
    with pytest.raises(mc.DeclarationError, match="unfitted"):
        record(study.with_fit(model))


def test_linearmodels_is_matched_with_a_simulator(recovered):
    data = mc.Simulator(lambda p, b, a: a - b * p, {"a": 1, "b": 2}, features={"p": (0, 1)}, noise=1e-9)
    study = mc.Study(data, lambda X, y: IV2SLS.from_formula("y ~ 1 + p", pd.DataFrame(X).assign(y=y)).fit())
    assert recovered(study) == ["b", "a"]


def test_a_test_of_linearmodels(record):
    study = mc.Study(confounded, lambda df: IV2SLS.from_formula("y ~ w + [x ~ z]", df).fit().wu_hausman())
    assert record(study).pvalue == pytest.approx([study.replay(100, 0).pval])


def partially_linear(df):
    data = doubleml.DoubleMLData(df.reset_index(drop=True), "y", "x", x_cols="w", z_cols="z")
    return doubleml.DoubleMLPLIV(data, *[LinearRegression()] * 3, n_folds=2)


@pytest.mark.parametrize("truth", [2, {"x": 2}])
def test_doubleml(truth, record):
    study = mc.Study(confounded, lambda df: partially_linear(df).fit(), truth=truth)
    found, own = record(study, level=0.8), study.replay(100, 0)
    expected = [*own.coef, *own.se, *own.confint(level=0.8).loc["x"], *own.pval]
    assert np.ravel([found.estimate, found.se, found.low, found.high, found.pvalue]) == pytest.approx(
        expected
    )
    with pytest.raises(mc.DeclarationError, match="unfitted"):
        record(study.with_fit(partially_linear))
