"""First prompts for the user's own tasks. One that is in HumanEval's format uses `instruction`."""

from redraft.templates.wording import Wording

OWN = {
    "own_instruction": Wording(
        ("prompt", "entry_point", "language", "reads_input"),
        "{{ prompt }}\n\nSolve this problem in {{ language }}{% if reads_input %}"
        ", as a program that reads standard input and prints the answer{% elif entry_point %}"
        ", under the name {{ entry_point }}{% endif %}"
        ". Give all of the code, with any imports that it needs, in one Markdown code block.",
    ),
    "own_replacement": Wording(
        ("prompt", "entry_point", "path", "context"),
        "{% if context %}\nThis is {{ path }}, with `...` where code is left out:\n\n"
        "```python\n{{ context }}\n```\n\n{% endif %}\n"
        "{% if prompt %}\n{{ prompt }}\n\n{% endif %}\n"
        "{% if entry_point %}\nWrite {{ entry_point }}. Give its complete definition, with any "
        "new imports and helpers that it needs, in one Markdown code block."
        "{% else %}\nWrite all of {{ path }}, in one Markdown code block.{% endif %}",
    ),
    "own_completion": Wording(("prompt", "fence"), "{{ prompt }}\n\n```{{ fence }}\n"),
}
