from .efficient import efficient as efficient
from .robust import robust as robust
