"""The first prompts of MultiPL-E and HumanEvalPack."""

from redraft.templates.wording import Wording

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


POLYGLOT = {
    "function_instruction": Wording(
        ("prompt", *_ALL),
        "Solve this problem in {{ language }}. Keep the name and signature of {{ entry_point }}, "
        f"and give the complete function, {_ANSWER}\n\n{_CODE}",
    ),
    "pack_instruction": Wording(
        ("prompt", "base", *_ALL),
        "{{ prompt }}\n\nBegin like this:\n\n```{{ fence }}\n{{ base }}\n```\n\n"
        f"Give the complete function, {_ANSWER}",
    ),
    "pack_completion": Wording(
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
    "fix_order": Wording(_ALL, "Correct the bugs of {{ entry_point }}."),
    "fix_instruction": Wording(
        ("prompt", "tests", *_ALL),
        "The {{ language }} function {{ entry_point }} has a bug. Correct it, keep its signature, "
        f"and give the complete function, {_ANSWER}\n\n{_CODE}"
        "{% if tests %}\n\n\nIt must pass these tests:\n\n"
        "```{{ fence }}\n{{ tests }}\n```{% endif %}",
    ),
    "fix_completion": Wording(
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
    "describe_order": Wording(
        ("limit", *_ALL),
        "Describe what this code does, briefly and in plain words, in {{ limit }} characters or "
        "fewer.",
    ),
    "describe_instruction": Wording(
        ("prompt", "order", *_ALL), f"{{{{ order }}}} Give the description alone.\n\n{_CODE}"
    ),
    "rebuild_order": Wording(
        _ALL, "Write {{ language }} code that does what the description says."
    ),
}
