"""The names of the tasks that follow EvalPlus's rules, and where their data is."""

from redraft.benchmarks.data import WebFile
from redraft.benchmarks.task import Task


def _release(name: str, version: str, md5: str) -> WebFile:
    releases = f"https://github.com/evalplus/{name.lower()}_release/releases/download"
    path = f"{name.lower()}/{version}.jsonl.gz"
    return WebFile(path, f"{releases}/{version}/{name}.jsonl.gz", md5)


_HUMANEVAL = _release("HumanEvalPlus", "v0.1.10", "fe585eb4df8c88d844eeb463ea4d0302")
_MBPP = _release("MbppPlus", "v0.2.0", "ee43ecabebf20deef4bb776a405ac5b1")
_FIRST_MBPP = _release("MbppPlus", "v0.1.0", "ebe95df0d5220f00cedd6f4bddea35e4")
_LOAD = "redraft.benchmarks.plus.tasks:load_"

PLUS_TASKS = (
    Task("starter", 20, f"{_LOAD}starter", in_harness=False),
    Task("humanevalplus", 164, f"{_LOAD}humaneval", _HUMANEVAL),
    Task("humanevalplus-unstripped", 164, f"{_LOAD}humaneval", _HUMANEVAL, variant=("unstripped",)),
    Task("mbppplus", 378, f"{_LOAD}mbpp", _MBPP),
    Task("mbppplus-v0.1.0", 399, f"{_LOAD}mbpp", _FIRST_MBPP, in_harness=False),
)
