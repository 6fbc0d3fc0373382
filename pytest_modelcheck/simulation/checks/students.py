"""What the checks of a student against its teacher have in common."""

from ...errors import DeclarationError
from ..engine.losses import prediction_loss, prediction_losses
from ..engine.sampler import Sampler
from ..engine.store import Arm
from ..values import Floats
from .base import StudyCheck
from .response import response

PREDICTING = Arm(measure=prediction_loss)
MSE_RATIO = "test MSE over the teacher's"
CAUSES_OF_A_STALL = (
    "look for too few iterations, too small a model, too strong a penalty, or a missing feature"
)


def student_losses(sampler: Sampler, n: int, count: int) -> Floats:
    return sampler.sample(n, count, prediction_losses, PREDICTING).values


def responds_to_data(sampler: Sampler, n: int) -> bool:
    return bool(response(sampler, n, ["prediction"], prediction_losses, PREDICTING).any())


def require_teacher(check: StudyCheck, sampler: Sampler) -> None:
    check.refuse_parameters()
    if sampler.study.known.teacher is None:
        raise DeclarationError(
            f"{type(check).__name__} needs a teacher whose true mean is known. Make the data with "
            "mc.Simulator(teacher, features=..., noise=...), or compare with mc.efficient(rival=...)."
        )
