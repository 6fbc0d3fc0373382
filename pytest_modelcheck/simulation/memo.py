"""What an object has worked out about itself, kept apart from its state."""

from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """A dict that pickles as an empty one, so that using a study does not change its key in the cache."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()
