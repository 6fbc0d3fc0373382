"""One replicate again, in this process, for a user to look at."""

from typing import Any

from ...errors import require_count
from ..declaration import StudyDeclaration
from .isolation import reproducible
from .job import Contamination, Job


def data_of(
    study: StudyDeclaration, n: int, replicate: int, seed: int, contamination: Contamination | None
) -> Any:
    job, n, replicate = _validated(study, n, replicate, seed, contamination)
    with reproducible():
        return job.training_data(n, replicate)


def replay_of(
    study: StudyDeclaration, n: int, replicate: int, seed: int, contamination: Contamination | None
) -> Any:
    job, n, replicate = _validated(study, n, replicate, seed, contamination)
    with reproducible():
        return job.fit(job.training_data(n, replicate), n, replicate)


def _validated(
    study: StudyDeclaration, n: int, replicate: int, seed: int, contamination: Contamination | None
) -> tuple[Job, int, int]:
    job = Job(study, require_count("seed", seed, at_least=0), contamination=contamination, copies_data=True)
    return job, study.require_size("n", n), require_count("replicate", replicate, at_least=0)
