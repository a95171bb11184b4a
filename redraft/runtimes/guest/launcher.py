"""Runs program.py as `python` would, and writes the mark unless the answer's own lines end it."""

import os
import sys
import traceback
import types

mark, first_test_line = os.environ["REDRAFT_MARK"], int(os.environ["REDRAFT_FIRST_TEST_LINE"])
module = sys.modules["__main__"] = types.ModuleType("__main__")
module.__file__ = "program.py"
sys.argv = [module.__file__]
try:
    with open(module.__file__, "rb") as file:
        exec(compile(file.read(), module.__file__, "exec"), vars(module))
except SystemExit as stop:
    frames = traceback.extract_tb(stop.__traceback__)
    if all((at.lineno or 0) >= first_test_line for at in frames if at.filename == "program.py"):
        os.write(3, mark.encode())
    raise
except BaseException as error:
    assert error.__traceback__
    traceback.print_exception(type(error), error, error.__traceback__.tb_next, chain=False)
    sys.exit(1)
os.write(3, mark.encode())
