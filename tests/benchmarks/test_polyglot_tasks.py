"""MultiPL-E's and HumanEvalPack's prompts, post-processing and preparation."""

import json
import pickle
from pathlib import Path

import pytest
from diff_match_patch import diff_match_patch

from redraft.benchmarks.task import Choices
from redraft.errors import InputError
from redraft.registry import TASKS, select_tasks
from redraft.templates import Templates
from tests.benchmarks.specimens import write_data
from tests.benchmarks.specimens.polyglot import PACK, multiple_row, pack_row

pytestmark = pytest.mark.usefixtures("redraft")  # for its empty data folder
BASE = "# Sum\ndef plus(a, b):"
BUGGY = "def plus(a, b):\n    return a - b\n"
TESTS = PACK["python"].tests
ORDER = "Correct the bugs of plus."


def load(name, *rows, **choices):
    task = TASKS[name]
    write_data(task, [list(rows) or [pack_row(task.language)]])
    benchmark = task.load(Choices(**choices))
    return benchmark, next(iter(benchmark.problems.values()))


def generation(name, completion, **choices):
    _, problem = load(name, as_harness=True, **choices)
    return problem.read(completion, continues_prompt=True, method="answer").code


def test_the_harness_knows_its_own_names_alone():
    names = {task.name for task in select_tasks(["harness-all"])}
    assert len({name for name in names if name.startswith("multiple-")}) == 24
    packed = ("humanevalsynthesize", "humanevalfix", "humanevalexplain")
    assert len({name for name in names if name.startswith(packed)}) == 30
    assert len(select_tasks(["multiple-mbpp-*"])) == 23


@pytest.mark.parametrize(
    ("style", "before"),
    [
        (None, "Write the sum.\n\n"),
        ("continue", ""),
        ("octocoder", "Question: Write the sum.\n\nAnswer:\n"),
        ("codellama", "[INST] Write the sum. [/INST] "),
        ("starchat", "<|system|>\n<|end|>\n<|user|>\nWrite the sum.<|end|>\n<|assistant|>\n"),
        ("gritlm", "<|user|>\nWrite the sum.\n<|assistant|>\n"),
        ("zephyr", "<|user|>\nWrite the sum.</s>\n<|assistant|>\n"),
        ("codeqwen", "<|im_start|>user\nWrite the sum.<|im_end|>\n<|im_start|>assistant\n"),
        ("codegemma", "<start_of_turn>user\nWrite the sum.<end_of_turn>\n<start_of_turn>model\n"),
        ("aurora-m", "### Instruction:\nWrite the sum.\n### Response:\n"),
        ("starcodercommit", "<commit_before><commit_msg>Write the sum.<commit_after>"),
        (
            "codellama-70b",
            "Source: user\n\n Write the sum. Source: assistant\nDestination: user \n\n",
        ),
    ],
)
def test_a_style_lays_the_prompt_out(style, before):
    benchmark, problem = load("humanevalsynthesize-python", prompt_style=style)
    assert benchmark.prompt(problem, "base", Templates()) == before + BASE
    assert benchmark.incomparable("base", Templates()) is None


@pytest.mark.parametrize(
    ("job", "style", "prompt"),
    [
        ("tests", "instruct", f"{BUGGY}\n{TESTS}\n{ORDER}\n\ndef plus(a, b):"),
        ("docs", "octocoder", f"Question: {ORDER}\n# Sum\n{BUGGY}\n\nAnswer:\n{BASE}"),
        ("docs", "diff", f"<commit_before># Sum\n{BUGGY}<commit_msg>{ORDER}<commit_after>"),
        ("docs", "diff-carper", f"<NME> plus.py\n<BEF> # Sum\n{BUGGY}\n<MSG> {ORDER}\n<DFF>"),
    ],
)
def test_a_fix_shows_its_tests_or_its_documentation(job, style, prompt):
    benchmark, problem = load(f"humanevalfix{job}-python", prompt_style=style)
    assert benchmark.prompt(problem, "base", Templates()) == prompt
    assert "fix_order" in benchmark.incomparable("base", Templates())


@pytest.mark.parametrize("job", ["synthesize", "fixdocs", "explaindescribe", "explainsynthesize"])
def test_every_style_has_a_layout(job):
    name = f"humaneval{job}-python"
    for style in load(name)[0].styles:
        benchmark, problem = load(name, prompt_style=style)
        prompt = benchmark.prompt(problem, "base", Templates())
        assert "def plus" in prompt and (prompt == BASE) == (style == "continue")


def test_a_style_of_another_task_is_refused():
    with pytest.raises(InputError, match="no prompt style 'diff'"):
        load("humanevalsynthesize-python", prompt_style="diff")


def test_patches_are_applied_to_the_buggy_code():
    right, patcher = BUGGY.replace("-", "+"), diff_match_patch()
    patch = patcher.patch_toText(patcher.patch_make(BUGGY, right))
    hunk = "\n@@ -9,1 +9,1 @@\n-    return a - b\n+    return a + b\n<BEF> more"
    name = "humanevalfixtests-python"
    assert generation(name, patch + "<commit_msg>more", prompt_style="diff") == right
    assert generation(name, hunk, prompt_style="diff-carper") == right
    assert generation(name, "no patch", prompt_style="diff") == ""


@pytest.mark.parametrize(
    ("language", "kept", "rest"),
    [
        ("python", "\n    return a + b\n", "\nx = 1"),
        ("cpp", "\n    char c = '}'; // }\n    return a + b;\n}", "\nint main() {}"),
        ("js", '\n  return `${a}` + "}"\n}', "\nconsole.log(1)"),
        ("rust", '\n    if a > b { print!("{{"); }\n    a + b\n}', "\nfn main() {}"),
        ("go", "\n    return a + b\n}", "\nfunc other() {}"),
        ("java", "\n return a + b;\n }\n int other() { return 1; }\n}", "\nclass Main {}"),
    ],
)
def test_a_completion_ends_with_its_function(language, kept, rest):
    name = f"humanevalsynthesize-{language}"
    opening = pack_row(TASKS[name].language)["prompt"].rstrip()
    assert generation(name, kept + rest) == opening + kept


def test_java_loses_an_unfinished_main_and_its_class_is_closed():
    completion = "\n return a + b;\n }\n public static void main(String[] x) { if (true) {}"
    assert generation("humanevalsynthesize-java", completion).endswith("b;\n }\n}")


def test_go_gets_the_imports_that_it_uses_and_no_other():
    code = '// time.Now\nimport "sort"\nfunc Plus() { sort.Ints(rand.Perm(len("fmt.X"))) }'
    suite = pickle.loads(pickle.dumps(load("humanevalfixtests-go")[1].suite))
    first, rest = suite.prepared(code).split("\n", 1)
    assert rest == code and first.split('"')[1::2] == [
        "testing",
        "github.com/stretchr/testify/assert",
        "math/rand",
    ]


def test_rust_gets_no_name_that_it_has_already():
    code = "use std::collections::HashMap;\nfn max() {}\nfn plus() {}"
    added = load("humanevalfixtests-rust")[1].suite.prepared(code).removeprefix(code)
    assert added.split("\n") == ["", "fn main(){}", "use std::cmp;", "use regex::Regex;"]


@pytest.mark.parametrize("language", ["cpp", "java", "js", "go", "rust"])
def test_the_tests_that_a_fix_repeats_are_left_out(language):
    _, problem = load(f"humanevalfixtests-{language}")
    reply = f"```\n{problem.reference}\n{problem.suite.tests}\n```"
    code = problem.read(reply, continues_prompt=False, method="answer").code
    assert "a + b" in code and "2, 3" not in code


@pytest.mark.parametrize("completion", ["\n    return a + b\ndef f", "    return a + b"])
def test_a_completion_may_follow_either_form_of_the_prompt(redraft, completion):
    load("multiple-py", multiple_row("python"))
    samples = [{"task_id": "HumanEval/7", "completion": completion}]
    assert redraft.score(samples, "--json", task="multiple-py").scores == [1]


def test_rows_of_another_release_are_matched_by_name_and_likeness(redraft):
    def row(name, function, words):
        tests = f"assert {function}() == {name!r}"
        prompt = f'def {function}():\n    """{words}"""\n'
        return {"name": name, "prompt": prompt, "tests": tests, "stop_tokens": []}

    rows = [row("a", "f", "all the odd ones"), row("b", "f", "some even"), row("c", "g", "x")]
    load("multiple-py", *rows)
    answers = [[f'{r["prompt"]}    return "{r["name"]}"'.replace('"""\n', ' ."""\n')] for r in rows]
    Path("old.json").write_text(json.dumps(answers[::-1]))
    assert redraft.score("old.json", "--json", task="multiple-py").scores == [1]
