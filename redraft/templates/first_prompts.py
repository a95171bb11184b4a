"""A task's first prompt. Names that end in `_completion` are for base models."""

from redraft.templates.libraries import LIBRARIES
from redraft.templates.own import OWN
from redraft.templates.polyglot import POLYGLOT
from redraft.templates.wording import Wording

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

FIRST_PROMPTS = {
    "instruction": Wording(
        ("prompt", "entry_point"),
        "Solve this problem in Python. Give the complete function, with any imports that it "
        "needs, in one Markdown code block.\n\n```python\n{{ prompt }}\n```",
    ),
    "completion": Wording(("prompt",), "{{ prompt }}\n"),
    "described_instruction": Wording(
        ("prompt", "context"),
        "{{ prompt }}\n\n{% if context %}\nBegin like this:\n\n```python\n{{ context }}\n```\n\n"
        "{% endif %}\n"
        "Give the complete function, with any imports that it needs, in one Markdown code block.",
    ),
    "wizard_completion": Wording(
        ("prompt",),
        "An instruction follows. Respond to it, and do all that it asks.\n\n\n"
        "### Instruction:\nWrite a Python script that solves this:\n{{ prompt }}\n\n### Response:",
    ),
    "apps_instruction": Wording(
        ("prompt", "starter", "entry_point"),
        "{{ prompt }}\n\n{% if entry_point %}\n"
        "Solve this problem in Python, as a function named {{ entry_point }} that returns the "
        "answer.{% else %}\n"
        "Solve this problem in Python, as a program that reads standard input and prints the "
        "answer.{% endif %} Give all of the code in one Markdown code block."
        "{% if starter %} Begin like this:\n\n```python\n{{ starter }}\n```{% endif %}",
    ),
    "mercury_instruction": Wording(
        ("prompt", "starter"),
        "{{ prompt }}\n\nSolve this problem in Python, as efficiently as you can. Give the "
        "complete class in one Markdown code block. Begin like this:"
        "\n\n```python\n{{ starter }}\n```",
    ),
    "mercury_completion": Wording(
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
    "repair_instruction": Wording(
        ("prompt", "entry_point", "bug"),
        "This Python code has {{ bug }}. Fix it, change nothing else, and give all of the code in "
        "one Markdown code block.\n\n```python\n{{ prompt }}\n```",
    ),
    "repair_completion": Wording(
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
    "pal_instruction": Wording(
        ("prompt", "shots"),
        "Write a Python function named solution, with no arguments, that works out the answer to "
        "this question and returns it as a number. Give it in one Markdown code block."
        "\n\n{{ prompt }}",
    ),
    "pal_completion": Wording(
        ("prompt", "shots"),
        "{% for question, body in shots %}\n"
        "Q: {{ question }}\n\n# solution in Python:\n\n\n"
        'def solution():\n    """{{ question }}"""\n{{ body }}\n\n\n\n\n\n'
        "{% endfor %}\nQ: {{ prompt }}\n\n# solution in Python:\n\n\n",
    ),
    "one_line_instruction": Wording(
        _ONE_LINE,
        "Write one line of {{ language }} for the last instruction, in the style of the examples. "
        "Give that line alone." + _TWO_EXAMPLES,
    ),
    "one_line_completion": Wording(
        _ONE_LINE, "Each instruction is solved by one line of {{ language }}." + _TWO_SHOTS
    ),
    "translation_instruction": Wording(
        _ONE_LINE,
        "Translate the last {{ language }} text into English, in the style of the examples. "
        "Give the translation alone." + _TWO_EXAMPLES,
    ),
    "translation_completion": Wording(
        _ONE_LINE, "Technical texts in {{ language }}, each with its English version." + _TWO_SHOTS
    ),
    "summary_instruction": Wording(
        ("prompt", "language", "fence"),
        "Write the first sentence of this {{ language }} function's documentation. Give that "
        "sentence alone.\n\n```{{ fence }}\n{{ prompt }}\n```",
    ),
    "summary_completion": Wording(
        ("prompt", "opener"), "{{ prompt }}\n{{ opener }} What this function does:\n"
    ),
    "infill_instruction": Wording(
        ("prompt", "suffix", "language", "fence"),
        "One line of this {{ language }} code is missing, where it says <MISSING LINE>. Give that "
        "line alone, in a Markdown code block.\n\n"
        "```{{ fence }}\n{{ prompt.rstrip() }}\n<MISSING LINE>\n{{ suffix }}\n```",
    ),
}
FIRST_PROMPTS |= POLYGLOT | LIBRARIES | OWN
