"""Reads the words that introduce a piece of code: is it the answer, or only shown?"""

import re

_CODE = r"(?:code|version|solution|attempt|implementation|function|answer|approach|draft|one)"
_OLD = (
    r"(?:original|previous|earlier|old|first|initial|prior|former|last|buggy|broken|wrong"
    r"|incorrect|faulty|failing|flawed|naive)"
)
_SHOWN = re.compile(
    rf"\b{_OLD}\W+(?:\w+ )?{_CODE}\b|\b(?:originally|previously|common (?:mistake|error))\b"
    rf"|\b(?:i|you) (?:had|wrote|submitted|gave|sent)\b|\b(?:my|your) {_CODE} was\b"
    r"|\bwould (?:be (?:wrong|incorrect)|fail|not work)\b"
    rf"|^\W*(?:{_OLD}|before|was|bad|not|instead of|rather than)(?: \([^()]*\))?\W*$"
)
_OPTIONAL = re.compile(
    r"\balternative|^\W*(?:or|even (?:simpler|shorter))\b|\b(?:can|could) also\b"
)
# These hold even beside a word such as "fix".
_PLAINLY_SHOWN = re.compile(
    r"\bbefore (?:the|my|this|that) (?:fix|change|correction)\b"
    r"|\b(?:do not|don't|never) (?:write|do|use) (?:it like )?(?:this|the following)\W*$"
    rf"|\b(?:replaces|instead of|compared? (?:\w+ )?(?:to|with)) (?:the|my|your) {_OLD}\b[\w ]*\W*$"
)
_CORRECTION = re.compile(
    r"\b(?:fix(?:e[ds]|ing)?|correct(?:ed|ion|ly|ing)?|updated?|revised?|improved?|rewrit\w+"
    r"|final|new|better|modified|should|instead(?! of)|now|so|let's|let me|becomes|need to"
    r"|(?:go|stick) with)\b"
)
_FIX = re.compile(r"\b(?:fix(?:ed)?|correct(?:ed|ion)|updated|revised|final)\b")
_FAULT = re.compile(
    r"\b(?:wrong|incorrect|fail\w*|bugs?|\w*errors?|mistake|issues?|wait|actually|too slow"
    r"|time[sd]? out|(?:does|will|would) ?(?:not|n't) (?:work|handle|pass)|won't work)\b"
)
_REJECTION = re.compile(
    r"\W*(?:(?:but|however|wait|no|oops|hmm)\W+)*(?:this|that|it|the above)\b[^.:\n]{0,80}?"
    rf"{_FAULT.pattern}[^:\n]*?[.,;!]"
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
    if _OPTIONAL.search(sentence):  # unless it is offered because something is amiss
        return not _FAULT.search(lead.lower()) and not _FIX.search(sentence)
    # "My first version was wrong." is a remark, and the fix may follow it at once.
    is_remark = sentence.endswith((".", "!")) and "reference" not in sentence
    return bool(_SHOWN.search(sentence)) and not _CORRECTION.search(sentence) and not is_remark


def announces_fix(lead: str) -> bool:
    return bool(_FIX.search(_last_sentence(lead)))


def _last_sentence(lead: str) -> str:
    return _SENTENCE_BREAK.split(lead.rstrip()[-400:].lower())[-1]
