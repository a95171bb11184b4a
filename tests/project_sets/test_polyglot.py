"""The polyglot benchmark, on exercises of our own in Exercism's layout."""

import json
import re
from pathlib import Path

import pytest

from redraft.project_sets.polyglot import JUNIT
from redraft.projects.clones import Clone
from redraft.registry import TASKS
from tests.agent.test_cells import in_order, told
from tests.commands import text_of
from tests.edit_formats import as_whole
from tests.needs import require
from tests.projects.samples import cpp, go, java, javascript, python, rust
from tests.repositories import commit
from tests.taskfiles.tasks import check

CMAKE = """\
cmake_minimum_required(VERSION 3.16)
get_filename_component(name ${CMAKE_CURRENT_SOURCE_DIR} NAME)
project(${name} CXX)
add_executable(checks src/${name}.cpp tests/main.cpp tests/add_test.cpp)
add_custom_target(run ALL COMMAND checks)
"""
JEST_TEST = 'xtest("adds", () => expect(require("./src/sums.js").add(700, 77)).toBe(777));\n'
SAMPLES = {"cpp": cpp, "go": go, "java": java, "javascript": javascript, "python": python}
SAMPLES |= {"rust": rust}
# Each track has its own way of skipping tests.
TESTS = {
    "java": {
        name: text.replace("@org", '@Disabled("Remove to run")\n@org')
        for name, text in java.TESTS.items()
    },
    "javascript": {"sums.spec.js": JEST_TEST},
    "rust": {name: "#[ignore]\n" + text for name, text in rust.TESTS.items()},
}
MORE = {
    "cpp": {"CMakeLists.txt": CMAKE},
    "javascript": {"package.json": '{"devDependencies": {"jest": "29.7.0"}}'},
}


def exercise(language, name="sums", files=None):
    sample = SAMPLES[language]
    tests = TESTS.get(language, sample.TESTS)
    example = f".meta/{Path(sample.SOURCE).name}"
    listed = {"solution": [sample.SOURCE], "test": list(tests), "example": [example]}
    own = {one: text for one, text in sample.FILES.items() if not one.startswith("test/")}
    own |= tests | MORE.get(language, {})
    own |= {
        ".meta/config.json": json.dumps({"files": listed}),
        ".docs/instructions.md": "Add two numbers.\n",
        example: sample.FIX[sample.SOURCE],
    }
    folder = f"{language}/exercises/practice/{name}"
    return {f"{folder}/{one}": text for one, text in (own | (files or {})).items()}


@pytest.fixture
def publish(redraft, monkeypatch):
    def publish(files, language="python"):
        name = f"aider-polyglot-{language}"
        clone = Clone("some/exercises", commit(files, folder="hosted/some/exercises"))
        monkeypatch.setitem(TASKS, name, TASKS[name]._replace(data=clone))
        return name

    return publish


@pytest.mark.toolchain
@pytest.mark.environment
@pytest.mark.parametrize("language", SAMPLES)
def test_the_reference_passes_and_the_untouched_exercise_fails(redraft, publish, language):
    require(*[JUNIT] if language == "java" else [])
    task = publish(exercise(language), language)
    assert redraft("setup", task).status == 0
    said = check(redraft, task).out
    assert re.search(f"{language}/sums: [12] tests? must turn green", said)
    assert "1 of 1 reference solutions pass" in said


def test_the_second_try_gets_the_output_and_a_part_gets_its_bounds(redraft, publish):
    broken = exercise("python", "broken", {"conftest.py": "import no_such_module\n"})
    task = publish(exercise("python") | broken)
    wrong = {python.SOURCE: python.FIX[python.SOURCE].replace("a + b", "a * b")}
    replies = (as_whole(python.FILES, one) for one in (wrong, python.FIX))
    with in_order(*replies) as server:
        result = redraft.run(server, "--config", "aider-polyglot", "--json", task=task)
    assert result.scores == [0, 1]
    prompt = text_of(server.requests[0])
    assert "Add two numbers." in prompt and "777" not in prompt and "a + b" not in prompt
    assert "assert 53900 == 777" in told(server)[0] and "1 failed, 1 passed" in told(server)[0]
    summary = result.json["tasks"][task]
    assert "python/broken cannot be judged" in summary["invalid"][0]
    assert summary["bounds"] == [
        {"lowest": 0, "highest": 33 / 34},
        {"lowest": 1 / 34, "highest": 1},
    ]


def test_a_download_that_fails_says_where_a_clone_may_lie(redraft):
    complaint = redraft("setup", "aider-polyglot").complaint(1)
    assert "put a clone of it at" in complaint and "repositories/Aider-AI" in complaint
