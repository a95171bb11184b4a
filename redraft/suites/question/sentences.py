"""Finds a text answer in a sentence, by the sentence's form alone.

To look for the expected text there would pass "Bergen sold more than Oslo" for Oslo.
"""

import re

from redraft.suites.question.values import BOLD, MAX_CHARACTERS, alters, doubts, undressed

_COPULA = "is|was|are|were"
_VERB = (
    rf"{_COPULA}|has|have|had|sold|sells|won|wins|made|makes|got|gets|paid|pays|spent|spends|led"
    r"|leads|grew|came|comes|(?:show|earn|rank|perform|record|appear)(?:s|ed)|(?:scor|generat)e[sd]"
)
_REASON = r"(?:which|because|since) |(?:with|at|by|having) [^A-Z\d]*\d"
_YES_OR_NO = re.compile(r"(?i)\**(yes|no|true|false)\**(?:[,.;:!]| [-\u2013\u2014])\** (\S+ .+)")
_TAKES_IT_BACK = re.compile(r"(?i)\b(?:yes|but)\b|(?:^|[,;] |and )(?:no|true|false)(?:\W*$|,| for)")
_OPTION = re.compile(r"\(?([A-J])\) (?!and |& )[^()]+")
_REMARK = re.compile(rf"(?:, (?:{_REASON})| because ).*| \((?:\W?\d|{_REASON})[^()]*\)$")
_AT_THE_END = re.compile(rf"((?:The [^,;.:]+?|It) (?:{_COPULA})):? (.+)")
_AT_THE_START = re.compile(rf"(.+?) ((?:{_VERB}) .+)")
_BEFORE_BOLD = re.compile(rf"|.* (?:{_COPULA}):? ")
_AFTER_BOLD = re.compile(rf"$| (?:{_VERB}) |,? (?:{_REASON})| \(\W?\d[^()]*\)$")
_SHARES_ITS_PLACE = re.compile(r"(?i)\b(?:but|also|too|tied?|second|behind|after|except|unlike)\b")
_NAMES_ANOTHER = re.compile(r"[A-Z]|[;,] |\b(?:and|than|while|whereas)\b")


def text_in(stated: str) -> str | None:
    """Returns the answer that a sentence gives, or None if its form does not single one out."""
    if len(stated) > MAX_CHARACTERS:
        return None
    text = undressed(stated)
    if found := _YES_OR_NO.fullmatch(text):
        return None if doubts(found[2]) or _TAKES_IT_BACK.search(found[2]) else found[1]
    if doubts(text) or _SHARES_ITS_PLACE.search(text):
        return None
    if found := _OPTION.fullmatch(text):
        return found[1]
    if found := BOLD.fullmatch(text):
        stands_alone = _BEFORE_BOLD.fullmatch(found[1]) and _AFTER_BOLD.match(found[3])
        return found[2] if stands_alone and not alters(found[1], found[3]) else None
    claim = _REMARK.sub("", text)
    if found := _AT_THE_END.fullmatch(claim):
        return None if alters(found[1], "") else found[2]
    return None if claim == text or _AT_THE_START.fullmatch(claim) else claim


def subject_of(stated: str) -> str | None:
    """Returns what a plain sentence is about. That may repeat an answer, but gives none.

    Whether "Oslo sold less" answers with Oslo depends on the question.
    """
    found = len(stated) <= MAX_CHARACTERS and _AT_THE_START.fullmatch(undressed(stated))
    if not found or alters("", found[2]) or _NAMES_ANOTHER.search(found[2]):
        return None
    return found[1]


def is_unclear(stated: str) -> bool:
    """Says whether a text offers a choice, or is a sentence that singles out no answer."""
    return bool(re.search(rf"\s(?:or|{_VERB})\s", stated)) and text_in(stated) is None
