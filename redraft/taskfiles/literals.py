"""Lists and mappings that were written as text: by JSON, by pandas, or by NumPy on its behalf."""

import ast
import re
from contextlib import suppress
from typing import Any

from redraft.python_source import parse
from redraft.suites.apps import with_long_integers

_STRING = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
# NumPy puts no comma between an array's items, and Python would join such texts into one.
_PIECES = re.compile(
    rf"(?P<item>{_STRING}|[\]}})])(?P<gap>\s+(?=['\"\[{{.a-z]))?"
    r"|(?P<cut>\.\.\.)|\b(?:array|list)(?=\()|,\s*dtype=[^)]*"
)


def unpacked(value: Any) -> Any:
    """What a text spells out, else the value as it is. Raises ValueError for a list with a gap."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    with suppress(ValueError, RecursionError):
        return with_long_integers(value)
    if re.match(r"\s*\[\s*['\"{]", value) and any(p["cut"] for p in _PIECES.finditer(value)):
        raise ValueError("has ... where NumPy left items out; save the lists as JSON, or Parquet")
    text = _PIECES.sub(lambda piece: (piece["item"] or "") + "," * bool(piece["gap"]), value)
    match parse(text.strip()):
        case ast.Module([ast.Expr(ast.List() | ast.Dict() as literal)]):
            with suppress(ValueError, TypeError, RecursionError):
                return ast.literal_eval(literal)
    return value
