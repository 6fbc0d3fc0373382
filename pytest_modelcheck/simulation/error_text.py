"""An exception or a warning of the user's code, in one line."""

_LONGEST_LINE = 300  # some libraries put a whole table in the first line


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {first_line(error)}".rstrip(": ")


def first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0][:_LONGEST_LINE]
