from .coverage import coverage as coverage
from .false_positive_rate import false_positive_rate as false_positive_rate
from .power import power as power
