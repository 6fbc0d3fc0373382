from .improves_with_data import improves_with_data as improves_with_data
from .learns_teacher import learns_teacher as learns_teacher
