"""A sweep that resumes from its file gives the table of one that never stopped."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.engine.job import Job

WRITTEN_IN_FORMAT_1 = Path(__file__).with_name("data")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sweep.jsonl"


@pytest.fixture
def fits(monkeypatch):
    """One entry for each fit. A count that the study held would be part of its key."""
    made, fit = [], Job.fit
    monkeypatch.setattr(Job, "fit", lambda job, *arguments: made.append(1) or fit(job, *arguments))
    return made


def normal(rng, n):
    return rng.normal(size=n)


def swept(fit=np.mean, replicates=20, sizes=(10, 30), **options):
    study = mc.Study(normal, fit, truth=0)
    return mc.sweep(study, sizes=sizes, replicates=replicates, workers=1, **options).to_dict()


def with_rare_branch(shift):
    return lambda x: x.mean() + shift * (x[0] > 1.5)


def test_it_resumes_to_the_same_table_after_a_torn_line(file, fits):
    swept(sizes=[10], checkpoint=file)
    with file.open("a") as torn:
        torn.write('\n{"scenario": {"n": 30}, "fir')
    for replicates, needed in [(20, 1 + 20), (25, 2 + 10), (7, 2)]:
        expected = swept(replicates=replicates)
        fits.clear()
        assert swept(replicates=replicates, checkpoint=file) == expected
        assert len(fits) == needed


def test_other_code_another_seed_or_a_strangers_file_is_refused(file):
    swept(checkpoint=file)
    with pytest.raises(mc.DeclarationError, match="have changed"):
        swept(np.median, checkpoint=file)
    with pytest.raises(mc.DeclarationError, match="with this seed"):
        swept(checkpoint=file, seed=1)
    file.write_text("my thesis")
    with pytest.raises(mc.DeclarationError, match="Name another"):
        swept(checkpoint=file)
    assert file.read_text() == "my thesis"


def test_an_edit_to_a_rare_branch_keeps_no_stale_row(file, fits):
    before = swept(with_rare_branch(0), 100, checkpoint=file)
    with pytest.warns(UserWarning, match="fits were redone"):
        after = swept(with_rare_branch(1), 100, checkpoint=file)
    assert before != after == swept(with_rare_branch(1), 100)
    fits.clear()
    assert swept(with_rare_branch(1), 100, checkpoint=file) == after
    assert len(fits) == 2


def test_an_edit_to_a_file_that_a_rare_branch_reads_keeps_no_stale_row(file, tmp_path):
    def fit(x):
        return float(next(tmp_path.glob("data/*")).read_text()) if x[0] > 1.5 else x.mean()

    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "value").write_text("1")
    swept(fit, 100, checkpoint=file)
    (tmp_path / "data" / "value").write_text("2")
    with pytest.warns(UserWarning, match="fits were redone"):
        assert swept(fit, 100, checkpoint=file) == swept(fit, 100)


def test_a_study_with_no_key_resumes_and_says_what_that_risks(file):
    lock = threading.Lock()
    table = swept(lambda x: lock and x.mean(), checkpoint=file)
    with pytest.warns(UserWarning, match="would go unseen.*lock"):
        assert swept(lambda x: lock and x.mean(), checkpoint=file) == table


@pytest.mark.parametrize("joint", ["", "\n"])
def test_two_joined_files_resume(file, tmp_path, fits, joint):
    parts = [tmp_path / "one", tmp_path / "other"]
    swept(replicates=5, checkpoint=parts[0])
    table = swept(checkpoint=parts[1])
    file.write_text(joint.join(part.read_text() for part in parts))
    fits.clear()
    assert swept(checkpoint=file) == table
    assert len(fits) == 2


def test_a_file_joined_from_two_seeds_is_refused(file, tmp_path):
    swept(checkpoint=file)
    swept(checkpoint=tmp_path / "other", seed=1)
    file.write_text(file.read_text() + (tmp_path / "other").read_text())
    with pytest.raises(mc.DeclarationError, match="with this seed"):
        swept(checkpoint=file)


def test_format_1_resumes_whole_and_can_grow(file, fits):
    def run(replicates, **options):
        rivals = {"mean": lambda x: mc.Fit(x.mean(), se=0.1), "median": np.median}
        study = mc.Study(normal, np.mean, truth=0)
        return str(mc.sweep(study, replicates=replicates, fit=rivals, workers=1, **options).to_dict())

    shutil.copy(WRITTEN_IN_FORMAT_1 / "sweep_v1.jsonl", file)
    for replicates, needed in [(200, 2), (210, 2 + 20), (210, 2)]:
        expected = run(replicates)
        fits.clear()
        assert run(replicates, checkpoint=file) == expected
        assert len(fits) == needed


def test_format_1_resumes_with_predictions_and_failed_fits(file, fits):
    def line(X, y):
        if y[0] > 0.5:
            raise ValueError("too large")
        slope = X[:, 0] @ y / (X[:, 0] @ X[:, 0])
        return mc.Fit({"slope": slope}, se=0.1, pvalue=0.5, predict=lambda new: slope * new[:, 0])

    data = mc.Simulator(lambda X, slope: slope * X[:, 0], {"slope": 1.0}, features=1, noise=0.5)
    options = {"sizes": [10, 20], "replicates": 6, "workers": 1}
    shutil.copy(WRITTEN_IN_FORMAT_1 / "predictor_v1.jsonl", file)
    resumed = mc.sweep(mc.Study(data, line), checkpoint=file, **options)
    assert len(fits) == 2
    assert "raised ValueError: too large" in resumed["failure"]
    assert str(resumed.to_dict()) == str(mc.sweep(mc.Study(data, line), **options).to_dict())


def test_rows_of_a_study_that_had_no_key_are_fitted_again_once_it_has_one(file):
    lock, rare = threading.Lock(), with_rare_branch(0)
    swept(lambda x: rare(x) + lock.locked(), replicates=60, checkpoint=file)
    with pytest.warns(UserWarning, match="fits were redone"):
        resumed = swept(with_rare_branch(7), replicates=60, checkpoint=file)
    assert resumed == swept(with_rare_branch(7), replicates=60)


def test_it_warns_on_resuming_rows_whose_reading_was_unseen(file):
    def fit(x):
        return x.mean() + subprocess.call([sys.executable, "-S", "-c", ""])

    swept(fit, replicates=2, sizes=[10], checkpoint=file)
    with pytest.warns(UserWarning, match="would go unseen: the study runs the program"):
        swept(fit, replicates=2, sizes=[10], checkpoint=file)
