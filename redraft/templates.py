"""Every wording that reaches a model. A config file can replace each one (Jinja syntax)."""

import hashlib
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from redraft.errors import InputError

if TYPE_CHECKING:
    from jinja2 import Environment


class Wording(NamedTuple):
    variables: tuple[str, ...]
    text: str


DEFAULTS = {
    "instruction": Wording(
        ("prompt", "entry_point"),
        "Solve this problem in Python. Give the complete function, with any imports that it "
        "needs, in one Markdown code block.\n\n```python\n{{ prompt }}\n```",
    ),
    "completion": Wording(("prompt",), "{{ prompt }}\n"),
    "failure": Wording(
        ("failure", "cut_off", "entry_point"),
        """\
{% if cut_off %}
The reply was cut off at the length limit.
{% endif %}
{% if failure.status == "no_code" %}
The reply holds no Python code that defines {{ entry_point }}.
{% elif failure.status == "timeout" %}
The code ran out of time {{ "on this input" if failure.input else "before any test began" }}.
{% elif failure.status == "wrong_answer" %}
The code gave a wrong result.
{% else %}
The code failed with an error{{ "" if failure.input else " before any test began" }}.
{% endif %}
{% if failure.input %}
Input: {{ failure.input }}
{% endif %}
{% if failure.expected is not none %}
Expected: {{ failure.expected }}
Actual: {{ failure.actual }}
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
    ),
    "execution": Wording(("report",), "{{ report }}\n\nFix the code, and give it again in full."),
    "retry": Wording((), "The code is not correct.\n\nFix the code, and give it again in full."),
    "hint": Wording(("hint",), "{{ hint }}\n\nFix the code, and give it again in full."),
    "hint_request": Wording(
        ("prompt", "code", "report", "reference"),
        """\
A programmer was given this problem:

```python
{{ prompt }}
```

They wrote:

```python
{{ code }}
```

{{ report }}

{% if reference %}
Here is a correct solution, which they must not see:

```python
{{ reference }}
```

{% endif %}
Give them a hint: say what is wrong and how to mend it, in at most three sentences of plain \
English. Do not write any code.""",
    ),
    "hint_again": Wording(
        (), "Say it in words alone: at most three sentences of plain English, with no code at all."
    ),
    "base_turn": Wording(
        ("feedback", "prompt"),
        "\n\n{% for line in feedback.splitlines() %}\n{{ ('# ' ~ line) | trim }}\n{% endfor %}\n"
        "\n{{ prompt }}",
    ),
    "single_message": Wording(
        ("prompt", "turns"),
        "{{ prompt }}{% for turn in turns %}\n\n\n@@ Response\n{{ turn.reply }}\n\n"
        "@@ Instruction\n{{ turn.feedback }}{% endfor %}",
    ),
}


@cache
def _jinja() -> "Environment":
    from jinja2 import StrictUndefined  # scoring needs no template, and should not wait for this
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )


class Templates:
    def __init__(self, replacements: Mapping[str, str] = {}) -> None:
        """A faulty replacement is refused here, before anything has been paid for."""
        from jinja2 import TemplateSyntaxError, meta

        for name, text in replacements.items():
            if name not in DEFAULTS:
                raise InputError(f"unknown template {name!r}; there are {', '.join(DEFAULTS)}")
            try:
                used = meta.find_undeclared_variables(_jinja().parse(text))
            except TemplateSyntaxError as error:
                raise InputError(f"template {name}, line {error.lineno}: {error}") from error
            offered = DEFAULTS[name].variables
            if unknown := sorted(used - set(offered)):
                has = ", ".join(offered) or "no variables"
                raise InputError(f"template {name} uses {', '.join(unknown)}, but has {has}")
            if offered and not used and any(f"{{{variable}}}" in text for variable in offered):
                raise InputError(f"template {name}: write a variable as {{{{ {offered[0]} }}}}")
        texts = {name: wording.text for name, wording in DEFAULTS.items()} | dict(replacements)
        self._compiled = {name: _jinja().from_string(text) for name, text in texts.items()}
        self.hashes = {
            name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()
        }

    def render(self, name: str, /, **variables: object) -> str:
        try:
            return self._compiled[name].render(variables)
        except Exception as error:  # a user's template can raise anything
            raise InputError(f"template {name}: {error}") from error
