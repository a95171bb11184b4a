"""Lists and mappings that were written as text: by JSON, by pandas, or by NumPy on its behalf."""

import ast
import re
from typing import Any

from redraft.data.places import TOO_DEEP, is_too_deep
from redraft.python_source import parse
from redraft.suites.apps import with_long_integers

_STRING = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
# The parts of a printed array that Python would misread.
_NUMPY_PARTS = re.compile(
    rf"""
        (?P<item>{_STRING}|[\]}})])(?P<gap>\s+(?=['"\[{{.a-z]))?  # no comma stands between items
      | (?P<cut>\.\.\.)
      | \b(?:array|list)(?=\()
      | ,\s*dtype=[^)]*
    """,
    re.VERBOSE,
)
_OPENS_COLLECTION = re.compile(r"\s*[\[{]")
_OPENS_LIST_OF_TEXTS = re.compile(r"\s*\[\s*['\"{]")


def unpacked(value: Any) -> Any:
    """Returns the list or mapping that a text spells out, and any other value as it is.

    Raises ValueError if items were left out of it, or if it is nested too deeply.
    """
    if not (isinstance(value, str) and _OPENS_COLLECTION.match(value)):
        return value
    try:
        spelt_out = with_long_integers(value)
    except ValueError:
        spelt_out = _python_literal(value)
    except RecursionError as error:
        raise ValueError(TOO_DEEP) from error
    if is_too_deep(spelt_out):
        raise ValueError(TOO_DEEP)
    return spelt_out


def _python_literal(text: str) -> Any:
    """Returns the list or mapping that Python or NumPy printed, or else the text."""
    if _OPENS_LIST_OF_TEXTS.match(text) and any(one["cut"] for one in _NUMPY_PARTS.finditer(text)):
        raise ValueError("has ... where NumPy left items out; save the lists as JSON, or Parquet")
    match parse(_NUMPY_PARTS.sub(_as_python, text).strip()):
        case ast.Module([ast.Expr(ast.List() | ast.Dict() as literal)]):
            try:
                return ast.literal_eval(literal)
            except (ValueError, TypeError, RecursionError):
                return text
    return text


def _as_python(part: re.Match[str]) -> str:
    item = part["item"] or ""
    return f"{item}," if part["gap"] else item
