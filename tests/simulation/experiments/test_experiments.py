import math
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import pytest_modelcheck as mc


def normal(rng, n):
    return rng.normal(2, 1, n)


def mean_with_se(x):
    return mc.Fit(x.mean(), se=x.std(ddof=1) / math.sqrt(len(x)))


def mean_study(fit=np.mean):
    return mc.Study(normal, fit, truth=2)


def assert_near(row, expected):
    assert abs(row["value"] - expected) < 4 * row["mcse"]


def test_measures_of_four_estimates_by_hand():
    found = mc.summarize([1, 2, 3, 6], truth=2, se=[1, 1, 2, 2], reference=[0, 4, 4, 8])
    sd, model = math.sqrt(14 / 3), math.sqrt(2.5)
    expected = {
        "mean": (3, sd / 2),
        "bias": (1, sd / 2),
        "relative_bias": (0.5, sd / 4),
        "empirical_se": (sd, sd / math.sqrt(6)),
        "mse": (4.5, math.sqrt(59) / 2),
        "rmse": (math.sqrt(4.5), math.sqrt(59 / 4.5) / 4),
        "model_se": (model, math.sqrt(3 / 40)),
        "model_se_error": (100 * (model / sd - 1), 100 * model / sd * math.sqrt(3 / 100 + 1 / 6)),
        "coverage": (0.75, math.sqrt(3) / 8),
        "bias_eliminated_coverage": (0.75, math.sqrt(3) / 8),
        "power": (0.5, 0.25),
        "precision_gain": (100 * (32 / 14 - 1), 200 * 32 / 14 * math.sqrt((1 - 400 / 448) / 3)),
    }
    assert {name: found[name] for name in expected} == {k: pytest.approx(v) for k, v in expected.items()}
    assert (found["median"].value, found["mse_ratio"].value) == (2.5, 18 / 48)
    assert "empirical_se" in repr(found)


def test_each_mcse_is_the_spread_of_its_measure_over_many_simulations():
    rng = np.random.default_rng(0)
    estimates = rng.normal(2.2, 1, (400, 2000))
    se, rival = np.sqrt(rng.chisquare(20, estimates.shape) / 20), estimates + rng.normal(size=estimates.shape)
    for name, measure in mc.summarize(estimates, truth=2, se=se, reference=rival).items():
        assert measure.mcse.mean() == pytest.approx(measure.value.std(), rel=0.08), name


def test_a_table_of_estimates_meets_its_truth_by_name():
    table = pd.DataFrame({"a": [1.0, 3.0], "b": [10.0, 12.0]})
    for truth in ({"b": 10, "a": 0}, pd.Series({"b": 10, "a": 0}), [0, 10]):
        assert mc.summarize(table, truth=truth)["bias"].value.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("sd", "se", "needed"), [(0.5, 0.1, 25), (0.3, 0.1, 9), (2.1, 0.3, 49), (1, 0.3, 12)]
)
def test_replicates_needed(sd, se, needed):
    assert mc.replicates_needed(sd=sd, se=se) == needed


def test_a_run_gives_every_replicate(tmp_path):
    study = mc.Study(normal, lambda x: {"mu": x.mean(), "sd": x.std()}, truth={"mu": 2, "sd": 1})
    runs = study.run(sizes=[10, 40], replicates=5, seed=3)
    assert runs.columns == ["n", "replicate", "parameter", "estimate", "truth", "failure", "warnings"]
    assert len(runs) == 20
    (row,) = runs.where(n=40, replicate=2, parameter="sd")
    assert row["estimate"] == study.data(40, 2, seed=3).std() == runs.replay(row)["sd"]
    runs.to_csv(tmp_path / "runs.csv")
    for table in (
        runs.to_pandas(),
        pd.DataFrame(runs),
        pl.DataFrame(runs.to_dict()),
        pd.read_csv(tmp_path / "runs.csv"),
    ):
        assert list(table["estimate"]) == pytest.approx(runs["estimate"])


def test_a_summary_agrees_with_theory():
    summary = mean_study(mean_with_se).run(sizes=[5], replicates=4000).summary()
    assert_near(summary.where(measure="bias")[0], 0)
    assert_near(summary.where(measure="mse")[0], 1 / 5)
    assert_near(summary.where(measure="coverage")[0], 2 * stats.t(4).cdf(1.96) - 1)


def test_a_fits_own_intervals_and_tests_are_the_ones_judged():
    def exact(x):
        reach = stats.t(4).ppf(0.975) * x.std(ddof=1) / math.sqrt(5)
        return mc.Fit(
            x.mean(), se=0.01, interval=(x.mean() - reach, x.mean() + reach), pvalue=float(x[0] < 2)
        )

    summary = mean_study(exact).run(sizes=[5], replicates=1000).summary()
    assert_near(summary.where(measure="coverage")[0], 0.95)
    assert_near(summary.where(measure="power")[0], 0.5)


def test_rivals_meet_the_same_data():
    rivals = mc.sweep(
        lambda sd: mc.Study(lambda rng, n: rng.normal(0, sd, n), np.mean, truth=0, n=201),
        replicates=1500,
        sd=[1, 3],
        fit=[np.mean, np.median],
    )
    one, other = (rivals.data(rivals.where(sd=3, fit=fit, replicate=7)[0]) for fit in ("mean", "median"))
    assert (one == other).all()
    summary = rivals.summary(against={"fit": "mean"})
    assert_near(summary.where(sd=3, fit="mean", measure="mse")[0], 9 / 201)
    assert_near(summary.where(sd=3, fit="median", measure="mse_ratio")[0], math.pi / 2)
    assert len(summary.where(fit="mean", measure="mse_ratio")) == 0


def test_a_scenario_is_found_by_its_value_as_well_as_its_label():
    def make_study(shape):
        return mc.Study(lambda rng, n: rng.beta(*shape, n), np.mean, truth=0.5)

    experiment = mc.sweep(make_study, shape=[(1, 1), (2, 2)], fit=[np.mean, np.median], replicates=5)
    assert set(experiment.where(shape=(2, 2), fit=np.median)["fit"]) == {"median"}
    by_value, by_label = (experiment.summary(against={"fit": rival}) for rival in (np.mean, "mean"))
    assert len(by_value.where(measure="mse_ratio")) == 2
    assert by_value.to_dict() == by_label.to_dict()


def spread_study(sd):
    return mc.Study(lambda rng, n, sd: rng.normal(0, sd, n), np.var, truth={"sd": sd})


def test_a_range_of_truths_becomes_an_axis():
    runs = spread_study(mc.inside(1, 3)).run(replicates=200)
    bias = runs.summary().where(measure="bias")
    assert sorted(bias["sd"]) == pytest.approx(np.linspace(1, 3, 9), abs=0.01)
    for row in bias:
        assert_near(row, 0.99 * row["sd"] ** 2 - row["sd"])
    worst = runs.worst()[0]
    assert runs.replay(worst) == worst["estimate"] == runs.data(worst).var()


def test_an_axis_may_pin_a_range():
    runs = mc.sweep(spread_study(mc.inside(1, 3)), sd=[1.5, 2], replicates=3)
    assert runs["sd"].tolist() == runs["truth"].tolist() == [1.5] * 3 + [2] * 3


def test_a_range_that_only_some_studies_have_is_blank_in_the_others():
    runs = mc.sweep(lambda law: spread_study(law), law={"fixed": 1, "free": mc.one_of(2, 3)}, replicates=2)
    assert runs["sd"].tolist() == ["", "", 2, 2, 3, 3]
    assert [runs.replay(row) for row in runs] == runs["estimate"].tolist()


def test_a_prior_gives_each_replicate_its_own_truth():
    runs = spread_study(stats.uniform(1, 2)).run(sizes=[2000], replicates=30)
    assert len(set(runs["truth"])) == 30
    assert runs["estimate"] == pytest.approx(runs["truth"] ** 2, rel=0.15)
    assert runs.replay(runs[7]) == runs[7]["estimate"]


def test_a_label_stays_text_in_a_spreadsheet(tmp_path):
    labels = ["=1+1", "+x", "-x", "@x", "\t=x", "x-1", -1]
    runs = mc.sweep(mean_study(), fit=dict.fromkeys(labels, lambda x: -1.5), replicates=2)
    runs.to_csv(tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv")
    assert table["fit"].unique().tolist() == ["'=1+1", "'+x", "'-x", "'@x", "'\t=x", "x-1", "-1"]
    assert set(table["estimate"]) == {-1.5}


def test_contamination_and_n_are_axes():
    found = mc.sweep(mean_study(), replicates=1500, n=[200], contamination=[None, mc.outliers(0.1)]).summary()
    assert_near(found.where(contamination="None", measure="mse")[0], 1 / 200)
    assert_near(found.where(contamination="outliers(0.1)", measure="mse")[0], 1.8 / 200)


def test_failed_fits_are_kept_counted_and_replayed():
    def fragile(x):
        if x[0] > 3:
            raise ValueError("too large")
        return mean_with_se(x)

    runs = mean_study(fragile).run(replicates=600)
    failed = runs["failure"] != ""
    assert len(runs) == 600
    assert np.isnan(runs["estimate"][failed]).all()
    summary = runs.summary()
    assert_near(summary.where(measure="failure_rate")[0], stats.norm.sf(1))
    assert summary.where(measure="bias")[0]["replicates"] == 600 - failed.sum()
    assert summary.where(measure="coverage")[0]["value"] < 1 - failed.mean()
    with pytest.raises(ValueError, match="too large"):
        runs.replay(runs.worst()[0])
    assert abs(runs.best()[0]["estimate"] - 2) == np.nanmin(np.abs(runs["estimate"] - 2))


@pytest.mark.parametrize("noise", [2.0, lambda rng, mean: mean + rng.normal(0, 2, mean.shape)])
def test_a_predictors_errors_agree_with_theory(noise):
    data = mc.Simulator(lambda X: X.sum(axis=1), features=3, noise=noise)
    runs = mc.Study(data, LinearRegression(), n=250).run(replicates=150)
    summary = runs.summary().where(parameter="prediction")
    assert_near(summary.where(measure="train_rmse")[0], 2 * math.sqrt(1 - 4.5 / 250))
    assert_near(summary.where(measure="test_rmse_over_noise")[0], math.sqrt(1 + 4 / 250))
    assert_near(summary.where(measure="test_rmse_minus_noise")[0], 2 * math.sqrt(1 + 4 / 250) - 2)


def test_error_by_region_shows_a_flat_student_missing_the_ends():
    data = mc.Simulator(lambda X: X[:, 0], features=lambda rng, n: rng.random((n, 1)), noise=0.1)
    runs = mc.Study(data, lambda X, y: lambda new: np.full(len(new), y.mean())).run(replicates=100)
    regions = runs.by_region().where(measure="bias")
    assert regions["response"] == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9], abs=0.01)
    assert regions["value"] == pytest.approx([0.4, 0.2, 0, -0.2, -0.4], abs=0.02)
    assert runs.worst()[0]["test_rmse"] == runs["test_rmse"].max()


def test_a_predictor_of_nan_is_a_failure():
    data = mc.Simulator(lambda X: X[:, 0], features=1, noise=0.1)
    runs = mc.Study(data, lambda X, y: lambda new: np.full(len(new), np.nan)).run(replicates=3)
    assert [(row["measure"], row["value"]) for row in runs.summary()] == [("failure_rate", 1)]


def test_a_pilot_plans_replicates_and_time():
    def slow(x):
        time.sleep(0.001)
        return mc.Fit(x.mean(), se=10)

    pilot = mean_study(slow).run(sizes=[4], replicates=200, workers=1)
    (bias,) = pilot.plan(se=0.1)
    assert bias["replicates"] == math.ceil(np.var(pilot["estimate"], ddof=1) / 0.01)
    assert bias["seconds"] >= 0.001 * bias["replicates"]
    assert pilot.plan(se=0.005, measure="coverage")[0]["replicates"] > 100


class Counted:
    def __init__(self, stop_at=None, error=KeyboardInterrupt):
        self.calls, self.stop_at, self.error = 0, stop_at, error

    def simulate(self, rng, n):
        if n == self.stop_at:
            raise self.error
        return normal(rng, n)

    def estimate(self, x):
        self.calls += 1
        return mean_with_se(x)

    def sweep(self, replicates=20, **options):
        study = mc.Study(self.simulate, self.estimate, truth=2)
        return mc.sweep(study, sizes=[10, 30], replicates=replicates, workers=1, **options)


def test_an_interrupted_sweep_returns_what_it_finished(capsys):
    partial = Counted(stop_at=30).sweep()
    assert (len(partial), partial.complete) == (20, False)
    assert "unfinished" in repr(partial)
    assert "20 of 40" in capsys.readouterr().err


def test_an_error_carries_what_was_finished():
    with pytest.raises(mc.DeclarationError, match="n=30") as caught:
        Counted(stop_at=30, error=ValueError).sweep()
    assert len(caught.value.experiment) == 20


def test_workers_give_the_same_table():
    data = mc.Simulator(lambda X: X[:, 0], features=1, noise=0.1)
    study = mc.Study(data, lambda X, y: lambda new: new[:, 0] + y.mean())
    assert study.run(replicates=8, workers=2).to_dict() == study.run(replicates=8, workers=1).to_dict()


def test_a_plot_has_a_line_a_rival():
    from matplotlib.figure import Figure

    rivals = mc.sweep(mean_study(), replicates=20, sizes=[10, 40, 160], fit=[np.mean, np.median])
    axes = rivals.plot("rmse", axes=Figure().add_subplot())
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["fit=mean", "fit=median"]
    assert list(axes.lines[0].get_ydata()) == list(
        rivals.summary().where(fit="mean", measure="rmse")["value"]
    )
    assert (axes.get_xlabel(), axes.get_xscale()) == ("n", "log")


def small():
    return mean_study().run(replicates=3)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: mc.summarize([1, np.nan, 2], truth=0), "1 missing"),
        (lambda: mc.summarize([1], truth=0), "at least 2"),
        (lambda: mc.summarize([1, 2, 3], truth=0, se=[1, 1]), "se has shape"),
        (lambda: mc.summarize([1, 2], truth=0, se=[1, -1]), "not negative"),
        (lambda: mc.summarize([1, 2], truth=0, level=95), "0.95 for 95%"),
        (lambda: mc.replicates_needed(sd=1, se=0), "se=0"),
        (lambda: mc.sweep(lambda noise: mean_study(), replicates=2, nois=[1]), "Did you mean 'noise'"),
        (lambda: mc.sweep(lambda noise: mean_study(), replicates=2, noise=[]), "is empty"),
        (lambda: mc.sweep(lambda noise: None, replicates=2, noise=[1]), "Return an mc.Study"),
        (lambda: mc.sweep(lambda truth: mean_study(), replicates=2, truth=[1]), "Rename it"),
        (lambda: mc.sweep(mean_study(), replicates=2, fit=[lambda x: 1, lambda x: 2]), "with a dict"),
        (lambda: mc.sweep(mean_study(), replicates=1), "replicates=1"),
        (lambda: small().summary().where(measure="bais"), "Did you mean 'bias'"),
        (lambda: small().summary(against="mean"), "against="),
        (lambda: small().by_region(), "a fit that predicts"),
        (lambda: small().replay(small().worst()), "one row"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mistake()
