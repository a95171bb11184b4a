"""The files that hold the authors' words, each at a commit and with its hash."""

from pathlib import PurePosixPath

from redraft.benchmarks.catalog import GITHUB
from redraft.benchmarks.published.source import Words, read_words
from redraft.data.files import WebFile

_FOLDERS = {
    "livecodebench": "LiveCodeBench/LiveCodeBench/28fef95ea8c9f7a547c8329f2cd3d32b92c1fa24",
    "cruxeval": "facebookresearch/cruxeval/190faf16d175b5847b0af05d937872b1fb395942",
    "bigcodebench": "bigcode-project/bigcodebench/47eff25a9933ba89eee755bcf2696c4f17160b54",
    "opencodeinterpreter": (
        "OpenCodeInterpreter/OpenCodeInterpreter/9674d8a521df7f92becd8a7a8e60a8792e71869a"
        "/evaluation/evaluate"
    ),
    "harness": (
        "bigcode-project/bigcode-evaluation-harness/8fc5bae6479c4fbbb28c3f8b644f6a15b3f3b5bd"
        "/bigcode_eval/tasks"
    ),
}
_ROUNDS = "multi_turn/gen_plus_solution_multiround"


def _file(project: str, path: str, md5: str) -> WebFile:
    """It is saved as .txt, so that nothing can import it."""
    name = f"prompts/{project}/{PurePosixPath(path).name}.txt"
    return WebFile(name, f"{GITHUB}/{_FOLDERS[project]}/{path}", md5)


def _harness(task: str, md5: str) -> WebFile:
    return _file("harness", f"{task}.py", md5)


FILES = {
    "livecodebench": _file(
        "livecodebench", "lcb_runner/prompts/code_generation.py", "e04af153a8f9ca81abf8cb871936d859"
    ),
    "cruxeval": _file("cruxeval", "prompts.py", "fefc1b2b972193496c905c8ea1bc5c9e"),
    "cruxeval-chat": _file(
        "cruxeval", "openai/openai_prompt.py", "c2a5c75f2309f83c312ea0e4c447923f"
    ),
    "bigcodebench": _file(
        "bigcodebench", "bigcodebench/generate.py", "ce3b582b6d71ed68400d7db0523ec62e"
    ),
    "bigcodebench-layout": _file(
        "bigcodebench", "bigcodebench/provider/utility.py", "9d6bcb63e1fc2d5fa6b86e32c29e2e96"
    ),
    "interpreter": _file(
        "opencodeinterpreter", f"{_ROUNDS}.py", "d91af3a2c07553d425a072101ed8cbae"
    ),
    "interpreter-human": _file(
        "opencodeinterpreter", f"{_ROUNDS}_human_feedback.py", "189315346ced0872a5ed95f0e8a4334d"
    ),
    "interpreter-oracle": _file(
        "opencodeinterpreter",
        f"{_ROUNDS}_human_feedback_oracle.py",
        "f799b6c56dae830fa854e01c81d70ab7",
    ),
    "interpreter-failures": _file(
        "opencodeinterpreter", "utils.py", "ca511e765235d48f673000757260de33"
    ),
    "conala": _harness("conala", "5fffaaa4bc0a6b08ba510b850794a1e7"),
    "concode": _harness("concode", "7525d5621e64f9c749a3d7b9b10fd934"),
    "translation": _harness("codexglue_text_to_text", "020a87a9e7a1362e77571318a6a1d637"),
    "summary": _harness("codexglue_code_to_text", "2817ebba7d03269f75c38e44b20f2ec0"),
    "mercury": _harness("mercury", "49a093f1e2306674e3e867b1dd5a963a"),
    "wizard": _harness("instruct_wizard_humaneval", "8da3ff53e607777197f4af386ca51cfc"),
    "quixbugs": _harness("quixbugs", "13190e941cabd351f7c6322d43619306"),
    "parity": _harness("parity", "67e0508930dfea04aa486200049594d2"),
    "python_bugs": _harness("python_bugs", "06d23c76f6480466804be2791143705b"),
    "humanevalpack": _harness("humanevalpack", "eaeaaec8dbc1fc1dcfbfbcdc6375d099"),
}


def words(file: str, scope: str) -> list[Words]:
    """The strings in a scope of one of those files. Its hash keeps each in its place."""
    return read_words(FILES[file], scope)
