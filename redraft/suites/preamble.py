"""Names that a benchmark gives its programs without an import."""

import re
from collections.abc import Iterable


def imports(module: str, names: str) -> list[str]:
    return [f"from {module} import {name}" for name in names.split()]


def modules(names: str) -> list[str]:
    return [f"import {name}" for name in names.split()]


def needed(statements: Iterable[str], code: str) -> str:
    """Leaves out what the code never mentions: NumPy alone would cost more than most tests."""
    words = {*re.findall(r"\w+", code), "*"}
    return "\n".join(line for line in statements if line.rpartition(" ")[2] in words)
