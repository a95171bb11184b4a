"""Reads a stated value as a number or as a text, however a model has dressed it."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

MAX_CHARACTERS = 1000  # of a number or a formula, with the words around it

_WRAPPERS = re.compile(
    r"\*\*(.+)\*\*|__(.+)__|\*(.+)\*|`(.+)`|\"([^\"]+)\"|'([^']+)'|\u201c(.+)\u201d"
    r"|\$\$(.+)\$\$|\$([^$]+)\$|\\\((.+)\\\)|\\\[(.+)\\\]"
    r"|\\(?:boxed|text|textbf|mathrm|mathbf)\{((?:[^{}]|\{[^{}]*\})+)\}"
)
_LEAD_IN = re.compile(r"^(?:(?:the|my) )?(?:final )?answer(?: is\b:?|:) *", re.IGNORECASE)
_IS_MATHEMATICS = re.compile(
    r"^\$[^$]+\$$|^\\\(.+\\\)$|[\w)}]\^[\d{(-]|[\u03c0\u221a\u221e]"
    r"|\\(?:[dt]?frac|sqrt|pi|infty|cdot|times|begin|left|cup|pm|log|ln|sin|cos|tan|[lg]eq?)"
    r"(?![A-Za-z])"
    r"|^(?!.*[^\W\d]{2}).*[\w)] ?\+ ?[\w(]"  # a sum with no word in it
)
_HAS_OPERATOR = re.compile(r"[\\^*+/!\u03c0\u221a\u00d7]|\d - \d|\bsqrt\(|pi\b")
_PROSE = re.compile(r"(?<![\\a-z])(?!sqrt|sin|cos|tan|log|exp|pi|ln)[a-z]{2,}", re.IGNORECASE)

# Each of these is replaced in turn, until only a plain number and words are left.
_PLAINER = (
    (r"[\u2212\u2013]", "-"),
    (r"(?<=\d)(?:\{,\}|,\\!|\\,)(?=\d{3})", ","),
    (r"\\(?:text|textbf|mathrm|mathbf|mbox|boxed)\{([^{}]*)\}", r" \1 "),
    (r"\\?[$\u20ac\u00a3\u00a5\u20b9\u20a9]|\\[()\[\]!]|(?<!\d)\*\*|\*\*(?![\d(-])", ""),
    (r"\\[,;: ]|~", " "),
    (r"\\%| ?\bper ?cent\b", "%"),
    (r"\^\{?\\circ\}?|\u00b0[CF]?", " degrees"),
    (r"(?<=[a-z]) ?(?:\^\{?[23]\}?|[\u00b2\u00b3])", ""),  # of a unit
    (r"\\[dt]?frac(\d)(\d)", r"\\frac{\1}{\2}"),
    (r"(?<=\d) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2"),
    (r"\\[dt]?frac\{ ?(-?[\d.,]+) ?\}\{ ?([\d.,]+) ?\}", r"\1/\2"),
    (r"(?<=\d) ?(?:\\times|\\cdot|[x\u00d7*]) ?10\^\{?([-+]?\d+)\}?", r"e\1"),
    (r"(?<=\d)(?=(?:st|nd|rd|th|[kcm]m|[km]?g|ml|mph|lbs?|hrs?|min|s)\b)", " "),
    (r"^- (?=\d)", "-"),
    (r"\s+", " "),
)
_DECIMAL = r"(?:(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_NUMBER = (
    rf"(?P<sign>[-+]?)(?:(?P<whole>\d+) (?=\d\d?/\d))?(?P<top>{_DECIMAL})"
    rf"(?: ?/ ?(?P<bottom>{_DECIMAL}))?"
    r"(?: ?(?P<percent>%)| (?P<scale>thousand|million|billion|trillion)\b)?"
)
_WORD = r"[^\W\d_]+(?:['\u2019/-][^\W\d_]+)*[.,:]?"
_ALONE = re.compile(_NUMBER)
_AMONG_WORDS = re.compile(rf"(?P<before>(?:{_WORD} )*){_NUMBER}[.,]?(?P<after>(?:[ /]{_WORD})*)")
# Beside one of these, the number that is written is not the number that is meant.
_ALTERS = re.compile(
    r"\b(?:not|no|never|or|nor|than|least|most|over|under|above|below|between|minus|negative|plus"
    r"|half|halves|thirds?|twice|hundred|thousand|million|billion|dozen|root|sqrt|squared|cubed"
    r"|factorial|log|ln|sin|cos|tan|pi|\u03c0|[eiknxyz])\b|n['\u2019]t\b"
)
_ALTERS_AS_CAPITAL = re.compile(r"\b(?:[KMB]|Not|Negative|Minus|Over|Under)\b")
_EQUALS = re.compile(r"(?<![<>!])=|\\approx|\u2248")
_ALTERNATIVES = re.compile(r"\b(?:or|and)\b|[,;] |\d,[a-z]")
_ASIDE = re.compile(r" \((?![^()]*\b(?:or|maybe|possibly)\b)[^()]*[^\W\d]{2}[^()]*\)$")
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}


class Number(NamedTuple):
    value: Fraction
    is_percent: bool = False


def undressed(text: str) -> str:
    """Returns a value without "The answer is", a full stop, quotes, bold type or LaTeX's marks."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    while len(text) <= MAX_CHARACTERS:
        shorter = _LEAD_IN.sub("", text).removesuffix(".").strip()
        if wrapped := _WRAPPERS.fullmatch(shorter):
            shorter = wrapped[wrapped.lastindex or 0].strip()
        if shorter == text or not shorter:
            break
        text = shorter
    return text


def comparable(text: str, ignore_case: bool) -> str:
    """Returns a text in the form in which two are compared."""
    text = re.sub(r" ?, ?", ",", undressed(text))
    is_yes_or_no = text.casefold() in ("yes", "no", "true", "false")
    return text.casefold() if ignore_case or is_yes_or_no else text


def number_alone(text: str) -> Number | None:
    """Returns the number that a text is, with no word beside it. `007` is a code, not a number."""
    if len(text) > MAX_CHARACTERS or re.match(r"0\d", text):
        return None
    return _number(_ALONE.fullmatch(_plain(undressed(text))))


def number_in(text: str) -> Number | None:
    """Returns the one number that a text states, perhaps with a unit or in a sentence."""
    if len(text) > MAX_CHARACTERS:
        return None
    found = _AMONG_WORDS.fullmatch(_plain(result_of(text)))
    if not found:
        return None
    words = found["before"] + found["after"]
    if _ALTERS.search(words) or _ALTERS_AS_CAPITAL.search(words):
        return None
    return _number(found)


def result_of(text: str) -> str:
    """Returns the last side of `x = 2 + 3 = 5`, without a remark in brackets after it."""
    text = _ASIDE.sub("", undressed(text))
    *earlier, last = _EQUALS.split(text)
    if any(map(_ALTERNATIVES.search, earlier[1:])):
        return text
    return last.strip()


def is_mathematics(expected: str) -> bool:
    """Says whether an expected text is a formula, which may be written in many ways."""
    return bool(_IS_MATHEMATICS.search(expected.strip()))


def may_be_formula(stated: str) -> bool:
    """Says whether a text is worth handing to a reader of LaTeX."""
    without_units = re.sub(r"\\(?:text|mathrm)\{[^{}]*\}", "", stated)
    is_short = len(stated) <= MAX_CHARACTERS
    return is_short and bool(_HAS_OPERATOR.search(stated)) and not _PROSE.search(without_units)


def _plain(text: str) -> str:
    for pattern, replacement in _PLAINER:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def _number(found: re.Match[str] | None) -> Number | None:
    if not found:
        return None
    divisor = _decimal(found["bottom"] or "1")
    if not divisor:
        return None
    value = int(found["whole"] or 0) + _decimal(found["top"]) / divisor
    value *= _SCALES.get(found["scale"], 1)
    return Number(-value if found["sign"] == "-" else value, bool(found["percent"]))


def _decimal(text: str) -> Fraction:
    return Fraction(re.sub("[, ]", "", text))
