"""The first prompts of BigCodeBench and DS-1000."""

from redraft.templates.wording import Wording

_SCRIPT = "Solve this problem with a self-contained Python script, in one Markdown code block.\n\n"
_SNIPPET = "in one Markdown code block. Do not repeat the code that is given."

LIBRARIES = {
    "bigcodebench_complete": Wording(("prompt",), _SCRIPT + "```\n{{ prompt }}\n```"),
    "bigcodebench_instruct": Wording(("prompt",), _SCRIPT + "{{ prompt }}"),
    "ds1000_instruction": Wording(
        ("prompt",), "{{ prompt }}\n\nGive the Python code that comes next, " + _SNIPPET
    ),
    "ds1000_insertion_instruction": Wording(
        ("prompt",), "{{ prompt }}\n\nGive the Python code that replaces [insert], " + _SNIPPET
    ),
    "ds1000_insertion_completion": Wording(
        ("prefix", "suffix"), "<fim_prefix>{{ prefix }}<fim_suffix>{{ suffix }}<fim_middle>"
    ),
}
