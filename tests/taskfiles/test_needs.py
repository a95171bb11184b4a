"""Tasks that need a toolchain, or an environment."""

import pytest

from redraft.runtimes.languages import TOOLCHAINS
from tests.commands import write_lines
from tests.needs import require
from tests.taskfiles.tasks import check, checked, statuses, write

# A function that adds, its tests, and a program that adds the two numbers that it reads.
SPECIMENS = {
    "javascript": (
        "function add(a, b) { return a + b; }",
        "const assert = require('node:assert');\nassert.equal(add(2, 3), 5);",
        "const [a, b] = require('fs').readFileSync(0, 'utf8').split(' ').map(Number);\n"
        "console.log(a + b);",
    ),
    "go": (
        'package sums\n\nimport "fmt"\n\nfunc add(a, b int) int { fmt.Sprint(); return a + b }',
        'package sums\n\nimport (\n\t"fmt"\n\t"testing"\n)\n\n'
        "func TestAdd(t *testing.T) { if add(2, 3) != 5 { t.Fatal(fmt.Sprint(5)) } }",
        'package main\n\nimport "fmt"\n\n'
        "func main() { var a, b int; fmt.Scan(&a, &b); fmt.Println(a + b) }",
    ),
    "java": (
        "public class Sums {\n  static int add(int a, int b) { return a + b; }\n}",
        "import java.util.*;\npublic class Main { public static void main(String[] x) {\n"
        "  assert List.of(5).contains(Sums.add(2, 3)); } }",
        "public class Main { public static void main(String[] x) {\n"
        "  var in = new java.util.Scanner(System.in); int a = in.nextInt(), b = in.nextInt();\n"
        "  System.out.println(a + b); } }",
    ),
    "cpp": (
        "int add(int a, int b) { return a + b; }",
        "#include <cassert>\nint main() { assert(add(2, 3) == 5); }",
        "#include <iostream>\nint main() { int a, b; std::cin >> a >> b; std::cout << a + b; }",
    ),
}


@pytest.mark.toolchain
@pytest.mark.parametrize("language", SPECIMENS)
def test_other_languages(redraft, language):
    require(TOOLCHAINS[language])
    function, test, program = SPECIMENS[language]
    cases = [{"stdin": "2 0", "stdout": "2"}, {"stdin": "2 3", "stdout": "5"}]
    shared = {"language": language, "prompt": "Add."}
    rows = [{"task_id": "f", "entry_point": "add", "test": test}, {"task_id": "p", "cases": cases}]
    write_lines("mine.jsonl", [shared | row for row in rows])
    answers = [
        (task_id, f"```{language}\n{code.replace('a + b', result)}\n```")
        for task_id, code in (("f", function), ("p", program))
        for result in ("a + b", "a - b")
    ]
    attempts = checked(redraft, "mine.jsonl", *answers)
    assert statuses(attempts) == ["passed", "wrong_answer"] * 2
    assert attempts[-1]["failure"]["input"] == "'2 3'"


@pytest.mark.toolchain
def test_a_prompt_that_opens_the_function(redraft):
    require(TOOLCHAINS["javascript"])
    write({
        "add/prompt.js": "const ZERO = 0;\nfunction add(a, b) {\n",
        "add/solution.js": b"  return a + b;\n}\n",
        "add/test.js": "console.assert(add(2, 3) === 5);",
        "add/task.yaml": "entry_point: add",
    })  # fmt: skip
    assert "test.js, line 1: the tests of add cannot fail" in check(redraft, "add").complaint(2)
    write({"add/test.js": "require('node:assert').equal(add(2, 3), 5);"})
    [attempt] = checked(redraft, "add", ("add", "```js\nreturn a + b + ZERO;\n```"))
    assert attempt["status"] == "passed"


@pytest.mark.environment
def test_requirements(redraft):
    write({
        "requirements.txt": "# pinned\r\nsix==1.17.0  # small\r\n".encode("utf-16"),
        "six.py": "def b(text):\n    return text.encode()\n",
        "tasks.yaml": """
            task_id: text
            requirements: requirements.txt
            prompt: Write text(), with six.
            entry_point: text
            canonical_solution: |
              import six
              def text(data): return six.ensure_text(data)
            test: |
              def test_text(): assert text(b"a") == "a"
            """,
        "leaky.yaml": """
            task_id: b
            requirements: [six==1.17.0]
            replace: six.py::b
            test: |
              import six
              def test_b(): assert six.b("a") == b"a"
            """,
    })  # fmt: skip
    assert redraft("setup", "tasks.yaml").status == 0
    assert "1 of 1" in check(redraft, "tasks.yaml").out
    assert "line 3: the requirements install six.py" in check(redraft, "leaky.yaml").complaint(2)
