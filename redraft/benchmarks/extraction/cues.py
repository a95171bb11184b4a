"""Reads the words that introduce a piece of code: is it the answer, or only shown?"""

import re

_CODE = r"(?:code|version|solution|attempt|implementation|function|answer|approach|draft|one)"
_OLD = (
    r"(?:original|previous|earlier|old|first|initial|prior|former|last|buggy|broken|wrong"
    r"|incorrect|faulty|failing|flawed|naive)"
)
_SHOWN = re.compile(
    rf"\b{_OLD}\W+(?:\w+ )?{_CODE}\b|\b(?:originally|previously|alternative(?:ly)?)\b"
    rf"|\b(?:i|you) (?:had|wrote|submitted)\b|\byour {_CODE} was\b|\bcommon (?:mistake|error)\b"
    r"|\bwould (?:be (?:wrong|incorrect)|fail|not work)\b"
    rf"|^\W*(?:{_OLD}|before|was|bad|not|instead of|rather than)(?: \([^()]*\))?\W*$"
)
# These hold even beside a word such as "fix".
_PLAINLY_SHOWN = re.compile(
    r"\bbefore (?:the|my|this|that) (?:fix|change|correction)\b"
    r"|\b(?:do not|don't|never) (?:write|do|use) (?:it like )?(?:this|the following)\W*$"
    rf"|\b(?:replaces|instead of|compared? (?:\w+ )?(?:to|with)) (?:the|my|your) {_OLD}\b[\w ]*\W*$"
)
_CORRECTION = re.compile(
    r"\b(?:fix(?:e[ds]|ing)?|correct(?:ed|ion|ly|ing)?|updated?|revised?|improved?|rewrit\w+"
    r"|final|new|better|modified|should|instead(?! of)|now|so|let's|let me|becomes|need to)\b"
)
_FIX = re.compile(r"\b(?:fix(?:ed)?|correct(?:ed|ion)|updated|revised|final)\b")
_REJECTION = re.compile(
    r"\W*(?:(?:but|however|wait|no|oops|hmm)\W+)*(?:this|that|it|the above)\b[^.\n]{0,80}"
    r"\b(?:wrong|incorrect|fails?|bug|(?:does|will|would) ?(?:not|n't)|won't|too slow)\b"
)
_SENTENCE_BREAK = re.compile(r"[.!?]\s+|\n")


def shows_aside(lead: str) -> bool:
    """Says whether the text before some code presents it as old, wrong or optional."""
    # After "That fails.", what comes next is the way out, whatever it is called.
    if _REJECTION.match(lead[:300].lower()):
        return False
    sentence = _last_sentence(lead)
    if _PLAINLY_SHOWN.search(sentence):
        return True
    # "My first version was wrong." is a remark, and the fix may follow it at once.
    is_remark = sentence.endswith((".", "!")) and not re.search("reference|alternativ", sentence)
    return bool(_SHOWN.search(sentence)) and not _CORRECTION.search(sentence) and not is_remark


def announces_fix(lead: str) -> bool:
    return bool(_FIX.search(_last_sentence(lead)))


def _last_sentence(lead: str) -> str:
    return _SENTENCE_BREAK.split(lead.rstrip()[-400:].lower())[-1]
