"""What a row's own checker must meet, whether it judges an output or a statement."""

from collections.abc import Sequence

from redraft.taskfiles.origin import Origin
from redraft.taskfiles.python_code import defines_callable


def require_sound_checker(
    source: str, column: str, parameters: Sequence[str], origin: Origin
) -> None:
    if not defines_callable(source, "check", arguments=len(parameters)):
        signature = f"check({', '.join(parameters)})"
        raise origin.bad(column, f"{column} should be Python that defines {signature}")


def require_checker_alone(
    tolerance: float | None, ignore_case: bool | None, origin: Origin
) -> None:
    if tolerance is not None or ignore_case:
        column = "ignore_case" if ignore_case else "tolerance"
        raise origin.bad(column, f"{column} cannot go with a checker, which alone decides")
