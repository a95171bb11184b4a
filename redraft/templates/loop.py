"""What a model is told after its first attempt, and what the hint model is asked."""

from redraft.templates.wording import Wording

LOOP = {
    "failure": Wording(
        ("failure", "cut_off", "entry_point", "language"),
        """\
{% set began = failure.input or failure.test or failure.during_tests %}
{% if cut_off %}
The reply was cut off at the length limit.
{% endif %}
{% if failure.status == "no_code" %}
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
    ),
    "execution": Wording(("report",), "{{ report }}\n\nFix the code, and give it again in full."),
    "retry": Wording((), "The code is not correct.\n\nFix the code, and give it again in full."),
    "hint": Wording(("hint",), "{{ hint }}\n\nFix the code, and give it again in full."),
    "hint_request": Wording(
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
    "hint_again": Wording(
        (), "Say it in words alone: at most three sentences of plain English, with no code at all."
    ),
    "base_turn": Wording(
        ("feedback", "prompt", "comment"),
        "\n\n{% for line in feedback.splitlines() %}\n"
        "{{ (comment[0] ~ ' ' ~ line ~ ' ' ~ comment[1] if comment[1] else comment[0] ~ ' ' ~ line)"
        " | trim }}\n{% endfor %}\n\n{{ prompt }}",
        formerly=("5bcd40582948a551",),
    ),
    "single_message": Wording(
        ("prompt", "turns"),
        "{{ prompt }}{% for turn in turns %}\n\n\n@@ Response\n{{ turn.reply }}\n\n"
        "@@ Instruction\n{{ turn.feedback }}{% endfor %}",
    ),
}
