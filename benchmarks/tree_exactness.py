"""On small random ensembles, is each verdict that of trying every cell with the model's own method?

python benchmarks/tree_exactness.py [COUNT] [FIRST_SEED]
"""

import itertools
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import pytest_modelcheck as mc

# The data lie on whole steps, and a split is at one or half way between two: quarter steps meet every cell.
STEP, STEPS, ROWS = 0.3, np.arange(-2, 3), 150
SHOPS = pd.CategoricalDtype(["north", "süd", "east", "west"])


def training_data(rng):
    X = pd.DataFrame({"a": STEP * rng.choice(STEPS, ROWS), "b": STEP * rng.choice(STEPS, ROWS)})
    X["week"] = rng.integers(1, 5, ROWS)
    X["shop"] = pd.Categorical(rng.choice(SHOPS.categories, ROWS), dtype=SHOPS)
    y = rng.choice([1, 3]) * X.a + rng.normal() * X.a * X.b + np.sin(X.week) / 2 + X.shop.cat.codes % 2 * X.b
    y = (y + rng.choice([0.02, 0.5]) * rng.normal(size=ROWS)).to_numpy()
    for column in ("a", "b", "shop"):
        X.loc[rng.random(ROWS) < rng.choice([0, 0.15]), column] = np.nan
    return X, y


def random_estimator(rng, library, task):
    """`task` is the number of classes, or 0 for a regression."""
    count, depth, seed = int(rng.integers(1, 8)), int(rng.integers(1, 5)), int(rng.integers(1000))
    sign = int(rng.random() < 0.4 and task < 3)
    if library == "lightgbm":
        options = {"objective": rng.choice(["l2", "poisson", "huber"])} if not task else {}
        if rng.random() < 0.2:
            options |= {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
        return (LGBMClassifier if task else LGBMRegressor)(
            n_estimators=count,
            max_depth=depth,
            learning_rate=0.5,
            min_child_samples=3,
            min_data_per_group=3,
            zero_as_missing=rng.random() < 0.2,
            monotone_constraints=[sign, 0, 0, 0],
            random_state=seed,
            n_jobs=1,
            monotone_constraints_method=rng.choice(["basic", "intermediate", "advanced"]),
            verbose=-1,
            **options,
        )
    if library == "xgboost":
        options = {"objective": rng.choice(["reg:squarederror", "count:poisson", "reg:absoluteerror"])}
        return (XGBClassifier if task else XGBRegressor)(
            n_estimators=count,
            max_depth=depth,
            enable_categorical=True,
            monotone_constraints={"a": sign},
            max_cat_to_onehot=int(rng.choice([1, 8])),
            random_state=seed,
            n_jobs=1,
            **({} if task else options),
        )
    kind = rng.choice(["HistGradientBoosting", "GradientBoosting", "RandomForest", "DecisionTree"])
    make = getattr(
        tree if kind == "DecisionTree" else ensemble, kind + ("Classifier" if task else "Regressor")
    )
    if kind == "HistGradientBoosting":
        return make(
            max_iter=count,
            max_depth=depth,
            learning_rate=0.5,
            min_samples_leaf=3,
            monotonic_cst={"a": 1} if sign else None,
        )
    options = {} if kind == "DecisionTree" else {"n_estimators": count}
    numbers = make_pipeline(
        StandardScaler(), SimpleImputer(strategy="median") if kind == "GradientBoosting" else None
    )
    columns = make_column_transformer(
        (numbers, ["a", "b"]),
        (OneHotEncoder(sparse_output=False), ["shop", "week"] if seed % 2 else ["shop"]),
        remainder="passthrough",
    )
    return make_pipeline(columns, make(max_depth=depth, random_state=seed, **options))


def every_cell(X):
    fine = list(STEP * np.arange(4 * STEPS[0], 4 * STEPS[-1] + 1) / 4)
    axes = {"a": fine, "b": fine, "week": [1, 2, 3, 4], "shop": list(SHOPS.categories)}
    axes = {name: values + [np.nan] * bool(X[name].isna().any()) for name, values in axes.items()}
    table = pd.DataFrame(itertools.product(*axes.values()), columns=list(axes)).astype({"shop": SHOPS})
    return table, [len(values) for values in axes.values()], len(fine)


def compare(seed):
    """For a claim of shape and one of range: the check, the verdict of every cell, and ours."""
    rng = np.random.default_rng(seed)
    X, y = training_data(rng)
    task = int(rng.choice([0, 0, 2, 3]))
    target = pd.qcut(y, task, labels=False) if task else y - y.min() + 0.1
    estimator = random_estimator(rng, ("lightgbm", "xgboost", "sklearn")[seed % 3], task).fit(X, target)
    method = estimator.predict_proba if task and rng.random() < 0.7 else estimator.predict
    table, shape, ordered = every_cell(X)
    outputs = np.asarray(method(table), float)
    last = (lambda check: check.of(task - 1)) if outputs.ndim > 1 else (lambda check: check)
    outputs = outputs.reshape(*shape, -1)[..., -1]

    argument = rng.choice(["a", "a", "a", "week"])
    steps = np.diff(outputs[:ordered], axis=0) if argument == "a" else np.diff(outputs, axis=2)
    rounding = 1e-6 * np.abs(outputs).max()
    margin = rng.choice([-1e-3, 1e-3]) * (np.ptp(outputs) or 1)
    claims = [
        (mc.increasing(argument), steps.min() >= -rounding and steps.max() > 0),
        (mc.between(outputs.min() - margin, np.inf), margin > 0)
        if seed % 2
        else (mc.between(-np.inf, outputs.max() + margin), margin > 0),
    ]
    results = mc.run(mc.Model(method, X=mc.table(X)), *(last(check) for check, _ in claims), seed=seed)
    return [
        (result, "proved" if holds else "failed", "proved" if result.proved else str(result.status))
        for (_, holds), result in zip(claims, results, strict=True)
    ]


def main(count=500, first=0):
    warnings.simplefilter("ignore")
    tally = Counter()
    for seed in range(first, first + count):
        for result, right, ours in compare(seed):
            tally[result.check.partition("-")[0], right, ours] += 1
            if ours != right:
                print(f"seed {seed}: {right} by every cell, but {result!r}")
    for (check, right, ours), times in sorted(tally.items()):
        print(f"{check:11} by every cell {right:7} ours {ours:7} {times:4}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
