"""What the checks of a student against its teacher have in common."""

from ...errors import DeclarationError
from ..engine.sampler import Sampler
from ..engine.store import Arm
from ..losses import prediction_loss, prediction_losses
from ..values import Floats
from .base import StudyCheck

PREDICTING = Arm(measure=prediction_loss)
MSE_RATIO = "test MSE over the teacher's"
CAUSES_OF_A_STALL = (
    "look for too few iterations, too small a model, too strong a penalty, or a missing feature"
)


def student_losses(sampler: Sampler, n: int, count: int) -> Floats:
    return sampler.sample(n, count, prediction_losses, PREDICTING).values


def require_teacher(check: StudyCheck, sampler: Sampler) -> None:
    check.refuse_parameters()
    if sampler.study.known.teacher is None:
        raise DeclarationError(
            f"{type(check).__name__} needs a teacher whose true mean is known. Make the data with "
            "mc.Simulator(teacher, features=..., noise=...), or compare with mc.efficient(rival=...)."
        )
