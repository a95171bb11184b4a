"""Reads a stated value as a number or as a text, however a model has dressed it."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from redraft.suites.question.spelt import in_digits

MAX_CHARACTERS = 1000  # of a number or a formula, with the words around it

_WRAPPERS = re.compile(
    r"\*\*(.+)\*\*|__(?![a-z_]+__$)(.+)__|\(([A-Z])\)"  # `__init__` is a name, not bold type
    r"|\*(.+)\*|`(.+)`|\"([^\"]+)\"|'([^']+)'|\u201c(.+)\u201d"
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

# These differences between two texts are only typography, or LaTeX's.
_SAME_TEXT = (
    (r"\u2019", "'"),
    (r"\\(?:left|right)(?=[()\[\]])|\\(?=[_&%# ])", ""),
    (r" ?([,:]) ?", r"\1"),
)
_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b"
_LOWERED = str.maketrans(_RAISED, "0123456789-")
_ONE_SIGN_FRACTION = re.compile(r"[\u00bc-\u00be\u2150-\u215e]")

# Alone, `18k` may hold a variable and `18 m` is a length. In a sum of money they are scales.
_MONEY = r"([$\u20ac\u00a3\u00a5\u20b9\u20a9]\d[\d,.]*) ?"
_SCALES = {
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}

# Each of these is replaced in turn, until only a plain number and words are left.
_PLAINER = (
    (r"[\u2212\u2013]", "-"),
    (r"^np\.(?:float|int)\d+\((.+)\)$", r"\1"),  # as NumPy shows a number
    (r"[\u2705\u2714\ufe0f\u3002]|(?<=[a-z])!$|\b(?:US|CA|AU|[ACR])(?=\\?\$\d)", ""),
    (r"(?<=\d)-(?=[a-z]{3})", " "),  # 18-year-old
    (r"(?<=\d)(?:\{,\}|,\\!|\\,)(?=\d{3})", ","),
    (r"\\(?:text|textbf|mathrm|mathbf|mbox|boxed)\{([^{}]*)\}", r" \1 "),
    (rf"{_MONEY}[kK]\b|(\d)k(?= [a-z]{{3}})", r"\1\2 thousand"),
    (rf"{_MONEY}(?:[mM]|MM)\b|(\d) ?mn\b", r"\1\2 million"),
    (rf"{_MONEY}[bB]\b|(\d) ?bn\b", r"\1\2 billion"),
    (r"\\?[$\u20ac\u00a3\u00a5\u20b9\u20a9]|\\[()\[\]!]|(?<!\d)\*\*|\*\*(?![\d(-])", ""),
    (r"\\[,;: ]|~", " "),
    (r"\\%| ?\bper ?cent\b", "%"),
    (r"\^\{?\\circ\}?|\u00b0[CF]?", " degrees"),
    (r"(?<=[a-z]) ?\^\{?[23]\}?", ""),  # of a unit
    (r"\\[dt]?frac(\d)(\d)", r"\\frac{\1}{\2}"),
    (r"(?<=\d) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2"),
    (r"\\[dt]?frac\{ ?(-?[\d.,]+) ?\}\{ ?([\d.,]+) ?\}", r"\1/\2"),
    (r"(?<=\d) ?(?:\\times|\\cdot|[x\u00d7*]) ?10\^\{?([-+]?\d+)\}?", r"e\1"),
    (r"(?<=\d)(?=(?:st|nd|rd|th|[kcm]m|[km]?g|ml|mph|lbs?|hrs?|min|s)\b)", " "),
    (r"^- (?=\d)", "-"),
    (r"\s+", " "),
)
_GROUPED = r"[1-9]\d{0,2}(?:[, _]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"  # the second as in India
_DECIMAL = rf"(?:(?:{_GROUPED}|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{{1,3}})?"
_NUMBER = (
    rf"(?P<sign>[-+]?)(?:(?P<whole>\d+) (?=\d\d?/\d))?(?P<top>{_DECIMAL})"
    rf"(?: ?/ ?(?P<bottom>{_DECIMAL}))?"
    rf"(?: ?(?P<percent>%)| (?P<scale>(?ai:{'|'.join(_SCALES)}))\b)?"
)
_WORD = r"[^\W\d_]+(?:['\u2019/-][^\W\d_]+)*[.,:]?"
_ALONE = re.compile(_NUMBER)
_AMONG_WORDS = re.compile(rf"(?P<before>(?:{_WORD} )*){_NUMBER}[.,]?(?P<after>(?:[ /]{_WORD})*)")
_WITH_UNIT = re.compile(r"(.+) (?![ap]m$)([a-z]+(?:/[a-z]+)?|USD|EUR|GBP)")
_DOUBT = re.compile(r"(?i)\b(?:or|if|maybe|perhaps|possibly|actually|alternatively|instead|wait)\b")
_DENIAL = re.compile(r"(?i)\b(?:not|no|never|nor)\b|n['\u2019]t\b")
# Among these words, the number that is written is not the number that is meant. `#` is its place.
_ALTERS = re.compile(
    r"\b(?:minus|negative|plus|half|halves|thirds?|twice|tenths?|hundredths?|dozen|lakhs?|crores?"
    r"|(?:hundred|thousand|[mb]illion|trillion)s?|[mb]n|root|sqrt|squared|cubed"
    r"|(?:four|fif|six|seven|eigh|nin)ths"
    r"|factorial|log|ln|sin|cos|tan|pi|\u03c0|at least|at most)\b"
    r"|\b(?:than|over|under|above|below|between|up to) #|# and an?\b"
    r"|# (?:is|was) (?:wrong|incorrect)"
    r"|# (?-i:[beiknxyzKMB]\b|a$)",  # a variable, or a scale
    re.IGNORECASE,
)
_EQUALS = re.compile(r"(?<![<>!])=|\\approx|\u2248")
_ANOTHER_VALUE = re.compile(r"\band\b|[,;] |\d,[a-z]|^ ?-?[\d.]+ [a-z](?:_?\d)? ?$")
_BEGINS_WITH_VALUE = re.compile(r"-?[\d.]+(?:[,;] ?| and )[a-z]")
# A remark in brackets, or a sentence after the number. `1.` may as well begin a list.
_REMARK = re.compile(r" \([^()]*[^\W\d]{2}[^()]*\)$|(?<=\d)(?<!^1)\. [A-Z].*")
_ROUNDED = re.compile(r"(.+?)(?:\\approx|\u2248| \((?=[^()]+\)$))([^()]+)\)?")
_NUMBER_ON_EACH_LINE = re.compile(r"[\d ]+\n[\d\s]*\d")  # and not one with its thousands apart
BOLD = re.compile(r"([^*]*)\*\*([^*]+)\*\*([^*]*)")
_FORMULA_IN_SENTENCE = re.compile(r"([^$\d]*)\$([^$]+)\$([^$\d]*)")
_WORDS_IN_FORMULA = re.compile(r"\\(?:text|mathrm)\{([^{}]*)\}")
_LAST_WORDS = re.compile(r"(?i)(?:(?<=[\d,;/] )|(?<=[(/])|(?<= and ))[a-z][a-z -]*(?=\)?$)")
_SPELT_ANSWER = re.compile(r"(?:\D* (?:is|was|are|were) )?\d+(?: \S+){0,2}")
_WORKING_FROM_PREMISE = re.compile(r"If (?!.*\b(?i:otherwise|else|but)\b)")
_NO_NUMBER = re.compile(
    r"(?i)\b(?:none|nothing|unknown|undefined|impossible|infinite|infinity|cannot|can['\u2019]t"
    r"|no (?:solution|answer)|not enough)\b"
)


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
    text = undressed(text)
    for pattern, replacement in _SAME_TEXT:
        text = re.sub(pattern, replacement, text)
    is_yes_or_no = text.casefold() in ("yes", "no", "true", "false")
    return text.casefold() if ignore_case or is_yes_or_no else text


def number_alone(text: str) -> Number | None:
    """Returns the number that a text is, with no word beside it. `007` is a code, not a number."""
    if len(text) > MAX_CHARACTERS or re.match(r"0\d", text):
        return None
    return _number(_ALONE.fullmatch(_plain(undressed(text))))


def quantity(text: str) -> tuple[Number, str] | None:
    """Returns the number and the unit of a text such as `18 kg`."""
    found = _WITH_UNIT.fullmatch(_plain(undressed(text))) if len(text) <= MAX_CHARACTERS else None
    number = number_alone(found[1]) if found and not alters("", found[2]) else None
    return (number, found[2]) if found and number else None


def number_in(text: str) -> Number | None:
    """Returns the one number that a text states, perhaps with a unit or in a sentence."""
    if len(text) > MAX_CHARACTERS or _NUMBER_ON_EACH_LINE.fullmatch(text):
        return None
    result = result_of(with_digits(text))
    if found := _AMONG_WORDS.fullmatch(_plain(result)):
        return None if alters(found["before"], found["after"]) else _number(found)
    bold = BOLD.fullmatch(result)  # it marks the answer among a sentence's other numbers
    if bold and not (alters(bold[1], bold[3]) or re.match(r",? and \W?\d|, \W?\d", bold[3])):
        return number_in(bold[2])
    return None


def with_digits(text: str) -> str:
    """Writes in digits a spelt number that is an answer, or a second answer after one.

    In "the two boys have 18" and "I need the two files", it is neither.
    """
    if len(text) > MAX_CHARACTERS:
        return text
    if not re.search(r"\d", text):
        digits = in_digits(undressed(text))
        return digits if _SPELT_ANSWER.fullmatch(digits) else text

    def alone(words: re.Match[str]) -> str:
        digits = in_digits(words[0])
        return digits if digits.isdigit() else words[0]

    return _LAST_WORDS.sub(alone, undressed(text))


def formula_in(text: str) -> str | None:
    """Returns a formula without any sentence around it, or None if words change its meaning."""
    formula = undressed(text)
    sentence = _FORMULA_IN_SENTENCE.fullmatch(formula)
    if sentence and alters(sentence[1], sentence[3]):
        return None
    formula = sentence[2] if sentence else formula
    if alters("", " ".join(_WORDS_IN_FORMULA.findall(formula))):
        return None
    return _without_signs(formula)


def result_of(text: str) -> str:
    """Returns the last side of `x = 2 + 3 = 5`, without a remark after it.

    A text that offers other values too is returned whole.
    """
    text = undressed(text)
    remark = _REMARK.search(text)
    if remark and not (hedges(remark[0]) and re.search(r"\d", in_digits(remark[0]))):
        is_after_value = remark[0].startswith(" (") or number_alone(text[: remark.start()])
        text = text[: remark.start()] if is_after_value else text
    *earlier, last = _EQUALS.split(text)
    offers_others = _BEGINS_WITH_VALUE.match(text) or any(map(_ANOTHER_VALUE.search, earlier[1:]))
    return text if offers_others or any(map(hedges, earlier)) else last.strip()


def exact_and_rounded(text: str) -> tuple[str, str] | None:
    """Returns the two parts of `1/3 \\approx 0.33`, or of `1/3 (0.33)`."""
    found = (
        _ROUNDED.fullmatch(undressed(with_digits(text))) if len(text) <= MAX_CHARACTERS else None
    )
    return (found[1], found[2]) if found else None


def hedges(text: str) -> bool:
    """Says whether a text has a word that denies an answer, doubts it or offers another."""
    return doubts(text) or bool(_DENIAL.search(text))


def doubts(text: str) -> bool:
    """Says whether a text has a word that doubts an answer or offers another."""
    return bool(_DOUBT.search(text))


def contradicts(text: str, answer: Number) -> bool:
    """Says whether a text that states no one number goes against an answer given beside it."""
    plain = _plain(with_digits(text[:MAX_CHARACTERS]))
    numbers = [number for found in _ALONE.finditer(plain) if (number := _number(found))]
    if not numbers:
        return bool(_NO_NUMBER.search(plain))
    is_list = not _PROSE.search(plain.replace(" and ", ", ")) and len(numbers) > 1
    sizes = {abs(number.value) for number in numbers}
    sizes |= {abs(number.value) / 100 for number in numbers if number.is_percent}
    if _WORKING_FROM_PREMISE.match(plain) and numbers[-1].value == answer.value:
        text = plain.removeprefix("If ")
    return hedges(text) or is_list or abs(answer.value) not in sizes


def alters(before: str, after: str) -> bool:
    """Says whether the words around a value make it another value, or no answer."""
    words = f"{before.strip()} # {after.strip()}"
    return hedges(words) or bool(_ALTERS.search(words))


def is_mathematics(expected: str) -> bool:
    """Says whether an expected text is a formula, which may be written in many ways."""
    return bool(_IS_MATHEMATICS.search(expected.strip()))


def is_wordless(text: str) -> bool:
    """Says whether a text has no word outside LaTeX's commands, like `3x - 2` or `(1, 2]`."""
    return not _PROSE.search(_WORDS_IN_FORMULA.sub("", text))


def may_be_formula(stated: str) -> bool:
    """Says whether a text is worth handing to a reader of LaTeX."""
    is_short = len(stated) <= MAX_CHARACTERS
    return is_short and bool(_HAS_OPERATOR.search(stated)) and is_wordless(stated)


def _without_signs(text: str) -> str:
    """Writes Unicode's roots, fractions and raised digits as LaTeX does."""

    def fraction(found: re.Match[str]) -> str:
        top, bottom = unicodedata.normalize("NFKC", found[0]).split("\u2044")
        return rf"\frac{{{top}}}{{{bottom}}}"

    text = _ONE_SIGN_FRACTION.sub(fraction, text)
    text = re.sub(r"\u221a ?(\d+(?:\.\d+)?|\([^()]*\))", r"\\sqrt{\1}", text)
    return re.sub(f"[{_RAISED}]+", lambda found: f"^{{{found[0].translate(_LOWERED)}}}", text)


def _plain(text: str) -> str:
    text = _without_signs(text)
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
    value *= _SCALES.get((found["scale"] or "").lower(), 1)
    return Number(-value if found["sign"] == "-" else value, bool(found["percent"]))


def _decimal(text: str) -> Fraction:
    return Fraction(re.sub("[, _]", "", text))
