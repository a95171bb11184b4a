"""open-r1's Codeforces set: `official_tests`, with `time_limit` and `generated_checker`."""

from contextlib import suppress

from redraft.python_source import parse
from redraft.taskfiles.origin import bad_column
from redraft.taskfiles.shapes.base import Draft, Shape, peek

# Makes a `checker` of a script that takes the paths of three files, and prints its score.
# A problem's digest covers this text. An ImportError from a checker is a fault of the task.
_CHECKER = """
import contextlib, io, pathlib, sys

def accepts(*texts):
    sys.argv = ["checker.py", "input.txt", "correct_output.txt", "solution_output.txt"]
    for name, text in zip(sys.argv[1:], texts):
        pathlib.Path(name).write_text(text)
    printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
    try:
        with contextlib.redirect_stdout(printed):
            exec(SCRIPT, {"__name__": "__main__", "__file__": "checker.py"})
    except SystemExit as ending:
        if ending.code:
            return False
    except (NameError, ImportError):
        raise
    except Exception:
        return False
    return printed.buffer.getvalue().strip() in (b"1", b"100", b"1.0", b"100.0")

def check(stdin, expected, actual):
    if accepts(stdin, expected, actual):
        return True
    if not accepts(stdin, expected, expected):
        raise ImportError("generated_checker does not accept the expected output")
    return False
"""


def _convert(row: Draft) -> None:
    written = row.written
    if "generated_checker" in written and "checker" not in row:
        _use_checker(row)
    if not written.keys() & {"official_tests", "official_tests_complete"}:  # the first may be empty
        return
    if "interaction_format" in written:
        raise row.place.error("the problem is interactive, and no interactor can be run")
    if written.get("input_mode", "stdio") != "stdio":
        raise row.place.error("the problem's input_mode is not stdio, which alone can be judged")
    _require_all_tests(row)
    tests = peek(row, "input_output")
    if isinstance(tests, list) and "time_limit" in written and "timeout" not in row:
        row.put("timeout", written["time_limit"], written.place_of("time_limit"))
        row["timeouts_in_all"] = len(tests)


def _use_checker(row: Draft) -> None:
    script = row.written["generated_checker"]
    place = row.written.place_of("generated_checker")
    if not (isinstance(script, str) and parse(script)):
        raise bad_column(place, "generated_checker", "generated_checker should be Python")
    if "input_output" not in row and not any(map(row.get, ("cases", "private_tests"))):
        raise bad_column(place, "generated_checker", "generated_checker has no outputs to judge")
    row.put("checker", f"SCRIPT = {script!a}\n{_CHECKER}", place)


def _require_all_tests(row: Draft) -> None:
    """Raises InputError if the row needs its generated tests, of which it has only the count."""
    with suppress(KeyError, TypeError, ValueError):
        count = int(float(row["generated_tests"]))
        del row["generated_tests"]
        if count and str(row.written.get("official_tests_complete")).lower() != "true":
            raise row.place_of("generated_tests").error(
                f"{count} generated tests are not in this row; to judge it on its official "
                "tests alone, pass --columns generated_tests="
            )


SHAPE = Shape(_convert, reads=("generated_checker", "time_limit"))
