"""Ranges and priors as truths: the data follow them, and the fit never sees them."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.engine.job import Job

EXACT = 1e-9


def normal(rng, n, mean=0, sd=1):
    return rng.normal(mean, sd, n)


def line(x, a, b):
    return a + b * x


def records(study, count=40, **job):
    found = Job(study, **job).run_many(study.n, range(count))
    assert [record.failure for record in found] == [None] * count
    return found


def around(rng, n, centre):
    return centre + EXACT * rng.normal(size=(n, *np.shape(centre)))


@pytest.mark.parametrize(
    "law",
    [
        mc.inside(-2, 5),
        mc.integers(1, 30),
        mc.one_of(1, 2.5, 7),
        mc.one_of((1, 2), (3, 4), [5, 6]),
        mc.array(2, (0, 1)),
        [mc.inside(0, 1), 3, stats.norm()],
        stats.gamma(3),
        stats.poisson(20),
        stats.norm([0, 5]),
        stats.dirichlet([1, 2, 3]),
        stats.multivariate_normal([0, 1]),
        stats.Normal(mu=3),
    ],
    ids=lambda law: type(law).__name__,
)
@pytest.mark.parametrize("named", [True, False])
def test_each_replicate_is_made_and_judged_at_its_own_truth(law, named):
    found = records(mc.Study(around, lambda x: x.mean(axis=0), truth={"centre": law} if named else law), 20)
    assert all(record.estimate == pytest.approx(record.truth, abs=1e-6) for record in found)
    assert len({record.truth.tobytes() for record in found}) >= 3


def test_a_prior_is_followed():
    study = mc.Study(normal, np.std, truth={"sd": stats.gamma(3)}, n=2)
    assert stats.kstest([record.truth[0] for record in records(study, 400)], stats.gamma(3).cdf).pvalue > 0.01


def test_a_truth_leaves_the_random_numbers_of_the_data_alone():
    plain = mc.Study(lambda rng, n: rng.normal(0, 1, n), np.mean, truth=0).data(5, 3)
    varying = mc.Study(normal, np.mean, truth={"mean": mc.inside(0, 9)})
    assert varying.data(5, 3, truth={"mean": 2}) == pytest.approx(plain + 2)
    assert varying.replay(5, 3, truth={"mean": 2}) == pytest.approx(plain.mean() + 2)


@pytest.mark.parametrize(
    ("simulate", "mean"),
    [
        (normal, 3),
        (lambda rng, n, *, mean: normal(rng, n, mean), 3),
        (lambda rng, n, **truth: normal(rng, n, truth["mean"]), 3),
        (partial(normal, mean=7), 7),
        (lambda *args, **kwargs: (lambda rng, n: normal(rng, n, 5))(*args, **kwargs), 5),
    ],
)
def test_simulate_gets_the_fixed_values_that_it_names(simulate, mean):
    assert mc.Study(simulate, np.mean, truth={"mean": 3}).replay(400, 0) == pytest.approx(mean, abs=0.3)


def test_the_fit_never_sees_the_truth():
    study = mc.Study(normal, lambda x, mean=-1.0: mean, truth={"mean": mc.inside(2, 3)})
    assert study.replay(10, 0) == -1


def test_a_fit_may_leave_out_what_only_simulate_needs():
    truth = {"mean": mc.inside(0, 1), "sd": mc.inside(1, 2)}
    assert records(mc.Study(normal, lambda x: {"sd": x.std()}, truth=truth), 1)[0].names == ("sd",)
    with pytest.raises(mc.DeclarationError, match="names 'sd'"):
        mc.run(mc.Study(normal, lambda x: {"mean": x.mean(), "sigma": x.std()}, truth=truth), mc.unbiased())


def test_a_simulators_parameters_vary():
    data = mc.Simulator(line, {"a": mc.inside(-1, 1), "b": stats.norm()}, features=(0, 1), noise=EXACT)
    study = mc.Study(data, stats.linregress).at({"a": 0.25})
    found = records(study, 10)
    assert all(record.estimate == pytest.approx(record.truth, abs=1e-6) for record in found)
    assert {record.truth[0] for record in found} == {0.25} and len(
        {record.truth[1] for record in found}
    ) == 10
    assert (study.point, study.ranges, study.has_prior) == ((("a", 0.25),), {}, True)


def test_fresh_rows_come_from_the_truth_of_their_replicate():
    def gap(trial):
        x, y = trial.fresh_data()
        return np.abs([trial.predict(x) - y, trial.study.known.teacher.mean(x) - y]).max()

    data = mc.Simulator(line, {"a": stats.norm(), "b": stats.norm()}, features=(0, 1), noise=EXACT)
    assert max(record.measured for record in records(mc.Study(data, stats.linregress), 5, measure=gap)) < 1e-6


def test_the_spread_starts_with_the_ends_and_stays_inside():
    study = mc.Study(normal, np.mean, truth={"mean": mc.integers(1, 3), "sd": mc.inside(0, 2)})
    points = [dict(point) for point in study.spread(8)]
    assert points[:3] == [{"mean": 1, "sd": 0.002}, {"mean": 3, "sd": 1.998}, {"mean": 2, "sd": 1}]
    assert len(set(study.spread(8))) == 8
    assert len(mc.Study(normal, np.mean, truth={"mean": mc.one_of(1, 2)}).spread(8)) == 2


@pytest.mark.parametrize(
    ("noise", "link", "law"),
    [
        (2.0, None, lambda mean: stats.norm(mean, 2).logpdf),
        ("poisson", "log", lambda eta: stats.poisson(np.exp(eta)).logpmf),
        ("bernoulli", "logit", lambda eta: stats.bernoulli(1 / (1 + np.exp(-eta))).logpmf),
    ],
)
def test_a_simulator_knows_its_log_likelihood(noise, link, law):
    study = mc.Study(mc.Simulator(line, {"a": 0.5, "b": 1}, features=(0, 1), noise=noise, link=link), len)
    (x, y), slopes = study.data(30, 0), np.array([-1, 0.3, 2])
    expected = [law(line(x, 0.5, b))(y).sum() for b in slopes]
    assert np.diff(study.known.log_likelihood((x, y), {"b": slopes})) == pytest.approx(np.diff(expected))


def test_using_a_study_does_not_change_how_it_pickles():
    from sklearn.linear_model import LinearRegression

    study = mc.Study(
        mc.Simulator(line, {"a": 1, "b": 2}, features=mc.two_point(0, 2), noise=1), LinearRegression()
    )
    before = pickle.dumps(study)
    records(study, 2)
    assert pickle.dumps(study) == before


def simulator(**parameters):
    return mc.Simulator(line, {"a": 1, "b": 2, **parameters}, features=(0, 1), noise=1)


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: mc.Study(normal, len, truth={"mu": mc.inside(0, 1)}), "no argument of that name"),
        (lambda: mc.Study(normal, len, truth={"sd": mc.above(0)}), "no end to try"),
        (lambda: mc.Study(normal, len, truth={"sd": stats.gamma}), "valid parameters"),
        (lambda: mc.Study(normal, len, truth={"sd": stats.norm(0, -1)}), "valid parameters"),
        (lambda: mc.Study(normal, len, truth=mc.inside(0, 1)), "needs a name"),
        (lambda: mc.Study(around, len, truth={"center": 1}), "Other arguments get the values"),
        (lambda: mc.Study(normal, len, truth={"sd": mc.inside(1, 2)}).at({"sdd": 1}), "Did you mean 'sd'"),
        (lambda: mc.Study(simulator(), len, truth={"b": mc.inside(0, 1)}), "among its parameters"),
        (lambda: mc.Study(simulator(b=stats.norm()), len, truth={"b": 2}), "among its parameters"),
        (lambda: simulator(b=stats.norm()).mean(np.ones(3)), "no one mean"),
    ],
)
def test_mistakes(declare, words):
    with pytest.raises(mc.DeclarationError, match=words):
        declare()


def test_a_setting_of_simulate_need_not_be_a_number():
    def simulate(rng, n, mean, law):
        return getattr(rng, law)(mean, 1, n)

    study = mc.Study(simulate, np.mean, truth={"mean": 1, "law": mc.one_of("normal", "gumbel")})
    (result,) = mc.run(study, mc.unbiased(0.5), workers=1)
    assert (result.status, result.details["truth"]) == ("failed", {"law": "gumbel"})


def test_an_estimate_without_a_name_is_of_what_simulate_does_not_take(recovered):
    def simulate(rng, n, sd):
        return rng.normal(3, sd, n)

    truth = {"sd": mc.inside(EXACT, 2 * EXACT), "centre": 3}
    assert recovered(mc.Study(simulate, np.mean, truth=truth)) == ["centre"]
    with pytest.raises(mc.DeclarationError, match="Say which it estimates"):
        recovered(mc.Study(normal, np.mean, truth={"mean": 3, "sd": mc.inside(1, 2)}))


def test_a_sampler_may_leave_out_a_constant_but_not_a_prior(record):
    def fit(x):
        return mc.Fit(draws={"mean": x, "deviance": x**2})

    assert record(mc.Study(normal, fit, truth={"mean": stats.norm(), "sd": 2})).names == ("mean",)
    with pytest.raises(mc.DeclarationError, match="'sd'"):
        record(mc.Study(normal, fit, truth={"mean": stats.norm(), "sd": stats.expon()}))


@pytest.mark.parametrize(("slope", "status"), [(1, "passed"), (0, "failed")])
def test_a_predictor_on_a_fixed_design_must_beat_a_constant(slope, status):
    def fit(X, y):
        return lambda X: y.mean() + slope * (X["x"] - X["x"].mean())

    weeks = mc.fixed({"x": np.linspace(0, 3, 156)})
    study = mc.Study(mc.Simulator(line, {"a": 1, "b": 2}, features=weeks, noise=1), fit)
    (result,) = mc.run(study, workers=1)
    assert result.status == status
    assert "left out of the standard set: improves_with_data" in result.message


@pytest.mark.parametrize("noise", [mc.inside(1, 2), stats.halfnorm()])
def test_noise_that_varies_is_refused_with_a_remedy(noise):
    with pytest.raises(mc.DeclarationError, match=r"write simulate\(rng, n, sd"):
        mc.Simulator(line, {"a": 1, "b": 2}, features=(0, 1), noise=noise)
