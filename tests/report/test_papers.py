"""Tables and figures for a paper."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import redraft as api
from tests.commands import CONSENT, number_of, right, round_of, wrong
from tests.server import ScriptedServer

ODD = "[a_b]&100%#{c}~^$"
MODELS = ["/models/step-1000", "/models/step-200", ODD]


@pytest.fixture
def sweep(redraft):
    """The first model is the best at once, and the only one that never repairs."""

    def script(request):
        number, is_first = number_of(request), request["model"] == MODELS[0]
        passes = number < 2 if is_first else number < 1 or round_of(request)
        return right(number) if passes else wrong(number)

    with ScriptedServer(script) as server:
        options = ("--sweep", json.dumps(MODELS), "--base-url", server.url, "--out", "s")
        assert redraft("run", "starter", "--limit", 3, *options, CONSENT).status == 0


def test_tables_follow_the_round_and_the_users_order(redraft, sweep):
    for round, best, score in ((0, MODELS[0], 2 / 3), (2, MODELS[1], 1)):
        table = redraft("compare", "s", "--round", round, "--format", "csv").out
        first = next(csv.DictReader(table.splitlines()))
        assert (first["model"], float(first["score"])) == (best, pytest.approx(score))
    runs = api.load("s")
    assert [run.summary["protocol"]["model"] for run in runs] == MODELS
    assert "step-1000 & 66.7" in runs.table("latex", "grid") and len(api.compare(runs).pairs) == 3
    Path("s/sweep.json").unlink()
    assert [run.summary["protocol"]["model"] for run in api.load("s")][1:] == MODELS[1::-1]


def test_figures_come_in_three_formats_with_their_legends(redraft, sweep):
    assert redraft("compare", "s", "--figures", "f").status == 0
    for stem in ("starter-runs", "starter-rounds", "starter-tokens"):
        assert {path.suffix for path in Path("f").glob(f"{stem}.*")} == {".pdf", ".png", ".svg"}
        assert "step-200" in Path(f"f/{stem}.svg").read_text()


@pytest.mark.toolchain
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is missing")
def test_latex_compiles_with_booktabs_alone(redraft, sweep):
    commands = [("compare", "s"), ("compare", "s", "--layout", "grid")]
    commands += [("compare", "s", "--layout", layout) for layout in ("paper", "tokens")]
    commands.append(("report", "s/models-step-200"))
    tables = "\n\n".join(redraft(*command, "--format", "latex").out for command in commands)
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("t.tex").write_text(f"{opening}\n{tables}\n\\end{{document}}\n")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and tables.count(r"\toprule") == 5, done.stdout
