"""Reads whole numbers that are spelt out in English."""

import re

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen"
    "|fifteen|sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_VALUES = dict(zip(f"{_SMALL}|{_TENS}".split("|"), [*range(20), *range(20, 100, 10)], strict=True))
_BELOW_100 = rf"(?:(?:{_TENS})(?:[- ](?:{'|'.join(_SMALL.split('|')[1:10])}))?|{_SMALL})\b"
_BELOW_1000 = rf"{_BELOW_100}(?: hundred\b(?: (?:and )?{_BELOW_100})?)?"
_SPELT = re.compile(
    r"(?<![\w-])(?!one (?!hundred|thousand|[mb]illion|or\b))"  # "one" may be a pronoun
    rf"{_BELOW_1000}(?: thousand\b(?:,? (?:and )?{_BELOW_1000})?)?(?!-)",
    re.IGNORECASE | re.ASCII,
)


def in_digits(text: str) -> str:
    """Returns a text with digits in place of each number that it spells out."""
    return _SPELT.sub(lambda found: str(_value(found[0])), text)


def _value(words: str) -> int:
    thousands = rest = 0
    for word in re.findall("[a-z]+", words.lower()):
        if word == "thousand":
            thousands, rest = rest, 0
        elif word == "hundred":
            rest *= 100
        else:
            rest += _VALUES.get(word, 0)
    return 1000 * thousands + rest
