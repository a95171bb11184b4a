"""Writes Poetry's dependencies and versions in the standard form."""

import re
from typing import Any


def requirements(table: dict[str, Any], *, optional: bool = False) -> list[str]:
    """Returns the requirements in a table of dependencies, but for those that no index has."""
    lines = []
    for name, value in table.items():
        for choice in value if isinstance(value, list) else [value]:
            about = choice if isinstance(choice, dict) else {"version": choice}
            if name == "python" or "version" not in about or about.get("optional", 0) != optional:
                continue
            pythons = re.findall(r"([<>=!]=?)([\d.]+)", specifiers(about.get("python", "")))
            markers = [f"python_version {sign} '{number}'" for sign, number in pythons]
            markers += [f"({about['markers']})"] if "markers" in about else []
            extras = f"[{','.join(about['extras'])}]" if about.get("extras") else ""
            line = f"{name}{extras}{specifiers(about['version'])}"
            lines.append(f"{line}; {' and '.join(markers)}" if markers else line)
    return lines


def specifiers(constraint: object) -> str:
    """Of alternatives, which the standard form lacks, the last is taken."""
    last = str(constraint).rpartition("|")[2]
    found = re.findall(r"(\^|~=?|[<>=!]=?)?\s*(\d[\w.*+]*)", last)
    return ",".join(_specifier(sign, version) for sign, version in found)


def _specifier(sign: str, version: str) -> str:
    if sign not in ("^", "~"):
        return f"{sign if len(sign) == 2 or sign in ('<', '>') else '=='}{version}"
    version = version.removesuffix(".*")
    parts = [int(one) for one in re.findall(r"(?:^|\.)(\d+)", version)[:3]]
    first_nonzero = next((at for at, part in enumerate(parts) if part), len(parts) - 1)
    raised = first_nonzero if sign == "^" else min(1, len(parts) - 1)
    return f">={version},<{'.'.join(map(str, [*parts[:raised], parts[raised] + 1]))}"
