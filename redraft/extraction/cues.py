"""Reads the words around a piece of code: is it the answer, or only shown?

The last version wins unless these say otherwise, so they must be sure. A mere mention of old
code is not enough: "Unlike my previous solution, this one adds:" introduces the answer.
"""

import re

MAX_CUE_LENGTH = 300
MAX_SENTENCE_LENGTH = 400

_CODE = r"(?:code|version|solution|attempt|implementation|function|answer|reply|approach|draft|one)"
_OLD = (
    r"(?:original|previous|earlier|old|first|initial|prior|former|buggy|broken|wrong"
    r"|incorrect|faulty|failing|flawed|naive)"
)
_OWNER = r"(?:(?:the|my|your|our|an?) )"
# The old code is what the clause is about.
_SHOWN = re.compile(
    r"\W*(?:(?:(?:here|this|below)(?: is|'s| was)|for (?:reference|comparison)|why|what|and)\W+)*"
    rf"(?:{_OWNER}?(?:{_OLD}|your current)\W+(?:\w+ )?{_CODE}\b(?!'s| with (?!the bug))"
    rf"|{_OWNER}(?:last )?{_CODE} (?:was|had|looked|that fail)"
    rf"|(?:{_OWNER}{_CODE} (?:that )?|originally |previously |earlier )?"
    r"(?:i|you) (?:\w+ly )?(?:had|wrote|submitted|gave|sent)\b(?! to\b)"
    rf"|{_OWNER}?common (?:mistake|error)|went wrong"
    r"|the (?:bug|problem|issue|error|mistake) (?:is|was) (?:here|in this|in the following)\b"
    rf"|(?!first)(?:{_OLD}|originally|previously|before|was|bad|not|instead of|rather than)"
    r"(?: \([^()]*\))?\W*$)"
)
# The code is another way, which the reader may take or leave.
_OPTIONAL = re.compile(
    r"\balternative|\b(?:can|could) also\b"
    r"|^\W*(?:or|even (?:simpler|shorter)|bonus|if you (?:want|wanted|prefer))\b"
)
_FAILS = (
    r"(?:wrong|incorrect|not (?:right|correct)|fails?|too slow|times? out|an? (?:bug|error|issue)"
    r"|(?:(?:does|will|would) ?(?:not|n't)|won't) (?:work|handle|pass))\b"
)
# These hold even beside a word such as "fix".
_PLAINLY_SHOWN = re.compile(
    r"\bbefore (?:the|my|this|that) (?:fix|change|correction)\b|\bchanged (?:it |this )?from\W*$"
    r"|\b(?:(?:do not|don't|never|should not) (?:write|do|use)|^\W*avoid) "
    r"(?:it like )?(?:this|the following)\W*$"
    rf"|\b(?:(?:would|the following) (?:is |be )?{_FAILS}|would not work)\W*$"
    rf"|\b(?:replaces|instead of|compared? (?:\w+ )?(?:to|with)) {_OWNER}{_OLD}(?: \w+)?\W*$"
)
_CORRECTION = re.compile(
    r"\b(?:fix(?:e[ds]|ing)?|correct(?:ed|ion|ly|ing)?|updated?|revised?|improved?|rewrit\w+"
    r"|final|new|better|modified|changed|completed|should|can be|now|again|becomes|needs?)\b"
)
_FIX = re.compile(r"\b(?:fix(?:ed)?|correct(?:ed|ion)|updated|revised|final)\b")
_FAULT = re.compile(
    rf"\b(?:{_FAILS}|(?:fail\w*|passes|bugs?|\w*errors?|mistake|issues?|wait|actually)\b)"
)
_THAT = (
    rf"\W*(?:(?:but|however|wait|no|oops|hmm|actually)\W+)*(?:this|that|it|the above)(?: {_CODE})?"
)
# A sentence that speaks of the code above it: "That fails for 0.", or "No, that is wrong."
_REJECTION = re.compile(
    rf"{_THAT}(?:'s| is| was| has| still| also| would| will| be)* {_FAILS}[^:\n]*?[.,;!]"
)
_RETRACTION = re.compile(rf"{_THAT}(?:'s| is) (?:wrong|incorrect)[^:\n]*?[.,;!]")
_EXAMPLE = re.compile(
    r"\W*(?:example|test|usage|driver|demo)s?(?: (?:usage|cases?|code|the function))?\W*"
)
_TIP = re.compile(
    r"\b(?:tips?|template|pattern|usage|debug\w*|quick (?:check|test)|sanity"
    r"|for (?:example|instance)|(?:to|can|let's|let me) (?:test|try|verify|check)"
    r"|(?:test|try|verify|check) (?:it|this))\b"
)
_ALL_OF_IT = re.compile(r"\b(?:full|complete|whole|entire|together|solution|program|version)\b")
_NEXT_STEP = re.compile(r"^\W*(?:and )?(?:then|next|finally|last(?:ly)?|second|third|step [2-9])\b")
_SENTENCE_BREAK = re.compile(r"[.!?]\s+|\n")
_CLAUSE_BREAK = re.compile(r"(?:[,;:]| [-\u2014]) (?!which|where\b|for\b|so it\b)|\u2014| but ")


def shows_aside(lead: str) -> bool:
    """Says whether the text before some code presents it as old, wrong or optional."""
    # After "That fails.", what comes next is the way out, whatever it is called.
    if _REJECTION.match(lead[:MAX_CUE_LENGTH].lower()):
        return False
    sentence = _last_sentence(lead)
    if _PLAINLY_SHOWN.search(sentence):
        return True
    if _OPTIONAL.search(sentence):  # unless it is offered because something is amiss
        return not _FAULT.search(lead.lower()) and not _FIX.search(sentence)
    # "My first version was wrong." is a remark, and the fix may follow it at once.
    is_remark = sentence.endswith((".", "!")) and "reference" not in sentence
    clause = _CLAUSE_BREAK.split(sentence)[-1]
    return bool(_SHOWN.match(clause)) and not _CORRECTION.search(clause) and not is_remark


def announces_fix(lead: str) -> bool:
    """Says whether the text before some code presents it as fixed, updated or final."""
    return bool(_FIX.search(_last_sentence(lead)))


def retracts(sequel: str) -> bool:
    """Says whether the text after some code begins by calling it wrong."""
    return bool(_RETRACTION.match(sequel[:MAX_CUE_LENGTH].lower()))


def offers_tip(lead: str) -> bool:
    """Says whether the text before some code presents it as advice, or as a way to try things."""
    sentence = _last_sentence(lead)
    clause = sentence.rpartition(",")[2]  # "To check the ends, this version adds a guard:"
    is_answer = _ALL_OF_IT.search(clause) and not _TIP.search(clause)
    is_fix = "fixed" in sentence or "correct" in sentence
    return bool(_TIP.search(sentence)) and not (is_answer or is_fix)


def continues(lead: str) -> bool:
    """Says whether the text before some code presents it as the next step of the code before."""
    sentence = _last_sentence(lead)
    return bool(_NEXT_STEP.match(sentence)) and not _ALL_OF_IT.search(sentence)


def labels_example(comment: str) -> bool:
    """Says whether a comment is a label such as "# Example usage"."""
    return len(comment) <= MAX_CUE_LENGTH and bool(_EXAMPLE.fullmatch(comment.lower()))


def _last_sentence(lead: str) -> str:
    return _SENTENCE_BREAK.split(lead.rstrip()[-MAX_SENTENCE_LENGTH:].lower())[-1]
