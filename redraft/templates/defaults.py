"""The built-in templates."""

from typing import NamedTuple


class DefaultTemplate(NamedTuple):
    variables: tuple[str, ...]
    text: str
    # The hashes of earlier texts that give the same words for every task of their release.
    formerly: tuple[str, ...] = ()
    released: str = ""  # another such hash: that of release 0.1.0


# The harness's shots end each text with these, by an accident of its source.
_STRAY = " " * 19
_TWO_SHOTS = (
    "\n\n{% for source, target in shots %}\n"
    f"{{{{ labels[0] }}}}:\n{{{{ source }}}}{_STRAY}\n"
    f"{{{{ labels[1] }}}}:\n{{{{ target }}}}{_STRAY}\n"
    "{% endfor %}\n"
    f"{{{{ labels[0] }}}}:\n{{{{ prompt }}}}{_STRAY}\n{{{{ labels[1] }}}}:\n"
)
_TWO_EXAMPLES = (
    "\n\n{% for source, target in shots %}\n"
    "{{ labels[0] }}: {{ source | trim }}\n{{ labels[1] }}: {{ target | trim }}\n\n"
    "{% endfor %}\n{{ labels[0] }}: {{ prompt | trim }}"
)
_ONE_LINE = ("prompt", "language", "labels", "shots")

# Names that end in `_completion` are for base models.
FIRST_PROMPTS = {
    "instruction": DefaultTemplate(
        ("prompt", "entry_point"),
        "Solve this problem in Python. Give the complete function, with any imports that it "
        "needs, in one Markdown code block.\n\n```python\n{{ prompt }}\n```",
    ),
    "completion": DefaultTemplate(("prompt",), "{{ prompt }}\n"),
    "described_instruction": DefaultTemplate(
        ("prompt", "context"),
        "{{ prompt }}\n\n{% if context %}\nBegin like this:\n\n```python\n{{ context }}\n```\n\n"
        "{% endif %}\n"
        "Give the complete function, with any imports that it needs, in one Markdown code block.",
    ),
    "wizard_completion": DefaultTemplate(
        ("prompt",),
        "An instruction follows. Respond to it, and do all that it asks.\n\n\n"
        "### Instruction:\nWrite a Python script that solves this:\n{{ prompt }}\n\n### Response:",
    ),
    "apps_instruction": DefaultTemplate(
        ("prompt", "starter", "entry_point"),
        "{{ prompt }}\n\n{% if entry_point %}\n"
        "Solve this problem in Python, as a function named {{ entry_point }} that returns the "
        "answer.{% else %}\n"
        "Solve this problem in Python, as a program that reads standard input and prints the "
        "answer.{% endif %} Give all of the code in one Markdown code block."
        "{% if starter %} Begin like this:\n\n```python\n{{ starter }}\n```{% endif %}",
    ),
    "livecodebench_instruction": DefaultTemplate(
        ("prompt", "starter"),
        "{{ prompt | trim }}\n\n{% if starter %}\n"
        "Solve this problem in Python, by completing this class:\n\n"
        "```python\n{{ starter | trim }}\n```\n\n{% else %}\n"
        "Solve this problem in Python, as a program that reads standard input and prints the "
        "answer. {% endif %}Give all of the code in one Markdown code block.",
    ),
    "cruxeval_instruction": DefaultTemplate(
        ("prompt", "wanted"),
        """\
{% if wanted == "input" %}
Replace ?? with any arguments for which the assertion holds.\
{% else %}
Replace ?? with what the call returns, written as a literal.\
{% endif %} Give the completed assertion between [ANSWER] and [/ANSWER], as in the two examples.

{% for code, given, result in [
    ("def f(words):\\n    return len(words) * 2", "['a', 'b']", "4"),
    ("def f(text, end):\\n    return text[1:] + end", "'spin', 'e'", "'pine'"),
] %}
[PYTHON]
{{ code }}
assert f({{ "??" if wanted == "input" else given }}) == {{ result if wanted == "input" else "??" }}
[/PYTHON]
[ANSWER]
assert f({{ given }}) == {{ result }}
[/ANSWER]

{% endfor %}
[PYTHON]
{{ prompt }}
[/PYTHON]""",
    ),
    "mercury_instruction": DefaultTemplate(
        ("prompt", "starter"),
        "{{ prompt }}\n\nSolve this problem in Python, as efficiently as you can. Give the "
        "complete class in one Markdown code block. Begin like this:"
        "\n\n```python\n{{ starter }}\n```",
    ),
    "mercury_completion": DefaultTemplate(
        ("prompt", "starter"),
        """\
### Question
Given a list of integers nums, return how many pairs of positions i < j hold different values.

### Code Prompt
class Solution(object):
    def unequalPairs(self, nums):

### Completion
class Solution(object):
    def unequalPairs(self, nums):
        seen, pairs = {}, 0
        for position, value in enumerate(nums):
            pairs += position - seen.get(value, 0)
            seen[value] = seen.get(value, 0) + 1
        return pairs

### Question
{{ prompt }}

### Code Prompt
{{ starter }}

### Completion
""",
    ),
    "repair_instruction": DefaultTemplate(
        ("prompt", "entry_point", "bug"),
        "This Python code has {{ bug }}. Fix it, change nothing else, and give all of the code in "
        "one Markdown code block.\n\n```python\n{{ prompt }}\n```",
    ),
    "repair_completion": DefaultTemplate(
        ("prompt", "entry_point", "bug", "style", "shebang"),
        """\
{% if style == "edit" %}
<commit_before>{{ prompt }}<commit_msg>Correct {{ bug }} in {{ entry_point }}<commit_after>\
{% elif style == "diff" %}
<NME> {{ entry_point }}.py
<BEF> {{ prompt }}
<MSG> Correct {{ bug }}
<DFF>\
{% elif style == "prompt_codex" %}
### This code has {{ bug }}
{{ prompt }}
### The same code, corrected
{% else %}
{% if shebang and style == "prompt" %}
#!/usr/bin/python3
{% endif %}
# This code has {{ bug }}
{% if shebang and style == "prompt_carper" %}
#!/usr/bin/python3
{% endif %}
{{ prompt }}
# The same code, corrected
def{% endif %}""",
    ),
    "pal_instruction": DefaultTemplate(
        ("prompt", "shots"),
        "Write a Python function named solution, with no arguments, that works out the answer to "
        "this question and returns it as a number. Give it in one Markdown code block."
        "\n\n{{ prompt }}",
    ),
    "pal_completion": DefaultTemplate(
        ("prompt", "shots"),
        "{% for question, body in shots %}\n"
        "Q: {{ question }}\n\n# solution in Python:\n\n\n"
        'def solution():\n    """{{ question }}"""\n{{ body }}\n\n\n\n\n\n'
        "{% endfor %}\nQ: {{ prompt }}\n\n# solution in Python:\n\n\n",
    ),
    "one_line_instruction": DefaultTemplate(
        _ONE_LINE,
        "Write one line of {{ language }} for the last instruction, in the style of the examples. "
        "Give that line alone." + _TWO_EXAMPLES,
    ),
    "one_line_completion": DefaultTemplate(
        _ONE_LINE, "Each instruction is solved by one line of {{ language }}." + _TWO_SHOTS
    ),
    "translation_instruction": DefaultTemplate(
        _ONE_LINE,
        "Translate the last {{ language }} text into English, in the style of the examples. "
        "Give the translation alone." + _TWO_EXAMPLES,
    ),
    "translation_completion": DefaultTemplate(
        _ONE_LINE, "Technical texts in {{ language }}, each with its English version." + _TWO_SHOTS
    ),
    "summary_instruction": DefaultTemplate(
        ("prompt", "language", "fence"),
        "Write the first sentence of this {{ language }} function's documentation. Give that "
        "sentence alone.\n\n```{{ fence }}\n{{ prompt }}\n```",
    ),
    "summary_completion": DefaultTemplate(
        ("prompt", "opener"), "{{ prompt }}\n{{ opener }} What this function does:\n"
    ),
    "infill_instruction": DefaultTemplate(
        ("prompt", "suffix", "language", "fence"),
        "One line of this {{ language }} code is missing, where it says <MISSING LINE>. Give that "
        "line alone, in a Markdown code block.\n\n"
        "```{{ fence }}\n{{ prompt.rstrip() }}\n<MISSING LINE>\n{{ suffix }}\n```",
    ),
}


_ALL = ("language", "fence", "entry_point")
_CODE = "```{{ fence }}\n{{ prompt }}\n```"
_ANSWER = "with any imports and helpers that it needs, in one Markdown code block."
_PREAMBLE = "An instruction follows. Respond to it, and do all that it asks.\n\n"
_ASSISTANT = "You are an assistant for programmers, and answer questions about code.\n"


def _by_style(layouts: dict[str, str]) -> str:
    """A key names the styles that share a layout."""
    branches = (
        f"{{% {'elif' if number else 'if'} style in {styles.split()} %}}{layout}"
        for number, (styles, layout) in enumerate(layouts.items())
    )
    return "".join(branches) + "{% endif %}"


# MultiPL-E and HumanEvalPack.
FIRST_PROMPTS |= {
    "function_instruction": DefaultTemplate(
        ("prompt", *_ALL),
        "Solve this problem in {{ language }}. Keep the name and signature of {{ entry_point }}, "
        f"and give the complete function, {_ANSWER}\n\n{_CODE}",
    ),
    "pack_instruction": DefaultTemplate(
        ("prompt", "base", *_ALL),
        "{{ prompt }}\n\nBegin like this:\n\n```{{ fence }}\n{{ base }}\n```\n\n"
        f"Give the complete function, {_ANSWER}",
    ),
    "pack_completion": DefaultTemplate(
        ("prompt", "base", "style", *_ALL),
        _by_style(
            {
                "instruct": "{{ prompt }}\n\n",
                "octocoder octogeex": "Question: "
                "{{ prompt | trim if style == 'octogeex' else prompt }}\n\nAnswer:\n",
                "codellama": "[INST] {{ prompt | trim }} [/INST] ",
                "codellama-70b": "Source: user\n\n {{ prompt | trim }} Source: assistant\n"
                "Destination: user \n\n",
                "starchat": "<|system|>\n<|end|>\n<|user|>\n{{ prompt }}<|end|>\n<|assistant|>\n",
                "tulu gritlm": "<|user|>\n{{ prompt }}\n<|assistant|>\n",
                "zephyr": "<|user|>\n{{ prompt }}</s>\n<|assistant|>\n",
                "yi starchat2 codeqwen": "<|im_start|>user\n{{ prompt }}<|im_end|>\n"
                "<|im_start|>assistant\n",
                "codegemma": "<start_of_turn>user\n{{ prompt }}<end_of_turn>\n"
                "<start_of_turn>model\n",
                "aurora-m": "### Instruction:\n{{ prompt }}\n### Response:\n",
                "deepseek": _ASSISTANT + "### Instruction:\n{{ prompt | trim }}\n### Response:\n",
                "wizardcoder": _PREAMBLE + "### Instruction:\n{{ prompt }}\n\n### Response:\n",
                "instructcodet5p": _PREAMBLE + "### Instruction:\n{{ prompt }}\n\n### Response:",
                "starcodercommit": "<commit_before><commit_msg>{{ prompt }}<commit_after>",
            }
        )
        + "{{ base }}",
    ),
    "fix_order": DefaultTemplate(_ALL, "Correct the bugs of {{ entry_point }}."),
    "fix_instruction": DefaultTemplate(
        ("prompt", "tests", *_ALL),
        "The {{ language }} function {{ entry_point }} has a bug. Correct it, keep its signature, "
        f"and give the complete function, {_ANSWER}\n\n{_CODE}"
        "{% if tests %}\n\n\nIt must pass these tests:\n\n"
        "```{{ fence }}\n{{ tests }}\n```{% endif %}",
    ),
    "fix_completion": DefaultTemplate(
        ("prompt", "order", "base", "style", "file", *_ALL),
        _by_style(
            {
                "starcodercommit": "<commit_before>{{ prompt }}<commit_msg>{{ order }}"
                "<commit_after>{{ base }}",
                "file": "<file_name>\n{{ file }}\n<commit_before>\n{{ prompt }}\n<commit_msg>\n"
                "{{ order }}<commit_after>\n{{ base }}",
                "issue": "<issue_start>username_0: {{ order }}\n\n```{{ prompt }}```"
                "<issue_comment>username_1: This version works.\n\n```{{ base }}",
                "diff": "<commit_before>{{ prompt }}<commit_msg>{{ order }}<commit_after>",
                "diff-carper": "<NME> {{ file }}\n<BEF> {{ prompt }}\n<MSG> {{ order }}\n<DFF>",
            }
        ),
    ),
    "describe_order": DefaultTemplate(
        ("limit", *_ALL),
        "Describe what this code does, briefly and in plain words, in {{ limit }} characters or "
        "fewer.",
    ),
    "describe_instruction": DefaultTemplate(
        ("prompt", "order", *_ALL), f"{{{{ order }}}} Give the description alone.\n\n{_CODE}"
    ),
    "rebuild_order": DefaultTemplate(
        _ALL, "Write {{ language }} code that does what the description says."
    ),
}


_SCRIPT = "Solve this problem with a self-contained Python script, in one Markdown code block.\n\n"
_SNIPPET = "in one Markdown code block. Do not repeat the code that is given."

# BigCodeBench and DS-1000.
FIRST_PROMPTS |= {
    "bigcodebench_complete": DefaultTemplate(("prompt",), _SCRIPT + "```\n{{ prompt }}\n```"),
    "bigcodebench_instruct": DefaultTemplate(("prompt",), _SCRIPT + "{{ prompt }}"),
    "ds1000_instruction": DefaultTemplate(
        ("prompt",), "{{ prompt }}\n\nGive the Python code that comes next, " + _SNIPPET
    ),
    "ds1000_insertion_instruction": DefaultTemplate(
        ("prompt",), "{{ prompt }}\n\nGive the Python code that replaces [insert], " + _SNIPPET
    ),
    "ds1000_insertion_completion": DefaultTemplate(
        ("prefix", "suffix"), "<fim_prefix>{{ prefix }}<fim_suffix>{{ suffix }}<fim_middle>"
    ),
}


# The user's own tasks. One that is in HumanEval's format uses `instruction`.
FIRST_PROMPTS |= {
    "own_instruction": DefaultTemplate(
        ("prompt", "entry_point", "language", "reads_input"),
        "{{ prompt }}\n\nSolve this problem in {{ language }}{% if reads_input %}"
        ", as a program that reads standard input and prints the answer{% elif entry_point %}"
        ", under the name {{ entry_point }}{% endif %}"
        ". Give all of the code, with any imports that it needs, in one Markdown code block.",
    ),
    "own_replacement": DefaultTemplate(
        ("prompt", "entry_point", "path", "context"),
        "{% if context %}\nThis is {{ path }}, with `...` where code is left out:\n\n"
        "```python\n{{ context }}\n```\n\n{% endif %}\n"
        "{% if prompt %}\n{{ prompt }}\n\n{% endif %}\n"
        "{% if entry_point %}\nWrite {{ entry_point }}. Give its complete definition, with any "
        "new imports and helpers that it needs, in one Markdown code block."
        "{% else %}\nWrite all of {{ path }}, in one Markdown code block.{% endif %}",
    ),
    "own_edits": DefaultTemplate(
        ("prompt", "files", "context", "format"),
        """\
{% if context %}
These files of a project are for reference, and must not be changed:

{% for path, block in context.items() %}
{{ path }}
{{ block }}

{% endfor %}
{% endif %}
These are the only files that you may change:

{% for path, block in files.items() %}
{{ path }}
{{ block or "(It does not exist yet.)" }}

{% endfor %}
{{ prompt }}

{% if format == "whole" %}
For each file that you change, give its path on a line, and then all of the file in a Markdown \
code block.\
{% elif format == "diff" %}
Give your changes as a unified diff, in a Markdown code block. Begin each file with --- a/PATH and \
+++ b/PATH, and give each hunk enough unchanged lines to fit in one place.\
{% else %}
Give each change in this form. The lines to find must be whole lines, copied exactly, and must fit \
in one place. Leave them out for a new file.

PATH
```
<<<<<<< SEARCH
the lines to find
=======
the lines to put in their place
>>>>>>> REPLACE
```\
{% endif %}


If you are asked again, your next edits apply to the files as these leave them.""",
    ),
    "own_completion": DefaultTemplate(("prompt", "fence"), "{{ prompt }}\n\n```{{ fence }}\n"),
}


_AGAIN = (
    "{% if edits %}Give further edits. They apply to the files as all your earlier edits left "
    "them, but a reply with an edit that does not fit changes nothing."
    "{% else %}Fix the code, and give it again in full.{% endif %}"
)
# What a model is told after its first attempt, and what the hint model is asked.
LOOP = {
    "failure": DefaultTemplate(
        ("failure", "cut_off", "entry_point", "language", "edits"),
        """\
{% set began = failure.input or failure.test or failure.during_tests %}
{% if cut_off %}
The reply was cut off at the length limit.
{% endif %}
{% if failure.status == "bad_edit" %}
None of the reply's edits was made.
{% elif failure.status == "no_code" and edits %}
The reply holds no edit.
{% elif failure.status == "no_code" %}
The reply holds no {{ language }} code{{ " that defines " ~ entry_point if entry_point else "" }}.
{% elif failure.status == "timeout" %}
The code ran out of time\
{{ " on this input" if failure.input else "" if began else " before any test began" }}.
{% elif failure.status == "build_error" %}
The code did not compile.
{% elif failure.status == "wrong_answer" %}
The code gave a wrong result.
{% else %}
The code failed with an error{{ "" if began else " before any test began" }}.
{% endif %}
{% if failure.test %}
Failing test: {{ failure.test }}
{% endif %}
{% if failure.input and failure.input not in (failure.test or "") %}
Input: {{ failure.input }}
{% endif %}
{% if failure.expected is not none %}
Expected: {{ failure.expected }}
{% endif %}
{% if failure.actual is not none %}
{{ "Returned" if failure.expected is none else "Actual" }}: {{ failure.actual }}
{% endif %}
{% if failure.difference %}
First difference: {{ failure.difference }}
{% endif %}
{% for frame in failure.traceback %}
Line {{ frame.line }}{{ "" if frame.function == "<module>" else ", in " ~ frame.function }}: \
{{ frame.source }}
{% endfor %}
{% if failure.error %}
{{ failure.error }}
{% endif %}
""",
        formerly=("048915c0e9ee8005",),
        released="fdf2ce8ac15924dd",
    ),
    "execution": DefaultTemplate(
        ("report", "edits"), "{{ report }}\n\n" + _AGAIN, released="b95ebe749133b760"
    ),
    "retry": DefaultTemplate(
        ("edits",), "The code is not correct.\n\n" + _AGAIN, released="628ef1d7c6b638e2"
    ),
    "hint": DefaultTemplate(
        ("hint", "edits"), "{{ hint }}\n\n" + _AGAIN, released="2c61d0e49b80a1f6"
    ),
    "hint_request": DefaultTemplate(
        ("prompt", "code", "report", "reference", "fence"),
        """\
A programmer was given this problem:

```{{ fence }}
{{ prompt }}
```

They wrote:

```{{ fence }}
{{ code }}
```

{{ report }}

{% if reference %}
Here is a correct solution, which they must not see:

```{{ fence }}
{{ reference }}
```

{% endif %}
Give them a hint: say what is wrong and how to mend it, in at most three sentences of plain \
English. Do not write any code.""",
        formerly=("8816cd1408bcc7a7",),
    ),
    "hint_again": DefaultTemplate(
        (), "Say it in words alone: at most three sentences of plain English, with no code at all."
    ),
    "base_turn": DefaultTemplate(
        ("feedback", "prompt", "comment"),
        "\n\n{% for line in feedback.splitlines() %}\n"
        "{{ (comment[0] ~ ' ' ~ line ~ ' ' ~ comment[1] if comment[1] else comment[0] ~ ' ' ~ line)"
        " | trim }}\n{% endfor %}\n\n{{ prompt }}",
        formerly=("5bcd40582948a551",),
    ),
    "single_message": DefaultTemplate(
        ("prompt", "turns"),
        "{{ prompt }}{% for turn in turns %}\n\n\n@@ Response\n{{ turn.reply }}\n\n"
        "@@ Instruction\n{{ turn.feedback }}{% endfor %}",
    ),
}

_SESSION = ("style", "cells", "seconds")
CELLS = {
    "cell_instruction": DefaultTemplate(
        ("prompt", *_SESSION),
        """\
{{ prompt }}

Before you answer, you may run up to {{ cells }} {{ "cell" if cells == 1 else "cells" }} \
in a Python session, which keeps its variables and files. \
{% if style == "tool" %}
Call the python tool to run one. A reply with no call is your final answer.\
{% elif style == "tags" %}
To run one, put its code between <execute> and </execute>, and end your reply: you will be shown \
the output. To answer, put the complete code between <solution> and </solution>.\
{% else %}
The Python block of each reply is run, and you will be shown the output. To answer, give the last \
block again unchanged, or reply with no block.\
{% endif %}""",
    ),
    "cell_tool": DefaultTemplate(
        _SESSION,
        "Runs a cell in a Python session that keeps its variables and files, and returns the "
        "output. A cell may take {{ seconds }} seconds. There is no network.",
    ),
    "cell_output": DefaultTemplate(
        ("printed", "omitted", "tail", "status", "lost", "notes", "obstacle", *_SESSION),
        """\
{% if omitted %}
{{ printed }}
[... {{ omitted }} bytes left out ...]
{{ tail.rstrip("\\n") }}
{% elif printed %}
{{ printed.rstrip("\\n") }}
{% endif %}
{% if "input" in notes %}
[Nobody can type here. To test code that reads input, set sys.stdin to an io.StringIO.]
{% endif %}
{% if "install" in notes %}
[Nothing was installed: there is no network. Use the packages that are here.]
{% endif %}
{% if "magic" in notes %}
[A line that begins with % was passed over: this is plain Python.]
{% endif %}
{% if "plot" in notes %}
[A figure was drawn, but only text can be shown.]
{% endif %}
{% if obstacle == "format" %}
Nothing was run. Put code to run between <execute> and </execute>, or your answer between \
<solution> and </solution>.
{% elif obstacle == "cut_off" %}
Nothing was run: the reply was cut off at the length limit.
{% elif obstacle == "arguments" %}
Nothing was run: the arguments must be valid JSON, as in {"code": "print(1)"}.
{% elif obstacle == "tool" %}
Nothing was run: the only tool is python.
{% elif obstacle == "spent" %}
This call was not run: the cells had run out.
{% elif status == "timeout" %}
[The cell was stopped at the time limit of {{ seconds }} seconds.]
{% elif status == "out_of_memory" %}
[The cell ran out of memory.]
{% elif status == "exited" %}
[The cell exited.]
{% elif status == "crashed" %}
[The cell crashed Python.]
{% endif %}
{% if lost == "everything" %}
[The session was restarted: its variables, imports and files are lost.]
{% elif lost %}
[The session was restarted: its variables and imports are lost, but not its files.]
{% elif status in ("timeout", "out_of_memory", "exited") %}
[The session's variables are kept.]
{% endif %}
""",
    ),
    "cell_result": DefaultTemplate(
        ("output", "left", *_SESSION),
        """\
{% if style != "tool" %}
{{ "Observation" if style == "tags" else "Execution result" }}:
{% endif %}
{{ output or "[No output.]" }}{% if not left %}


You have no cells left. Give your final answer now\
{{ ", between <solution> and </solution>" if style == "tags" else "" }}.{% endif %}""",
    ),
    "cell_feedback": DefaultTemplate(
        ("feedback", *_SESSION),
        "{{ feedback }}\n\nBefore you answer, you may run up to {{ cells }} more "
        '{{ "cell" if cells == 1 else "cells" }} in the same session.',
    ),
}
