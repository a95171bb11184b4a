"""The readers, against the real runners on tiny projects."""

import glob
import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from redraft.suites.projects.reports import asking, read_report

TOKEN = "5f2c9a7e"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture
def run(tmp_path):
    """Writes a project of the test's own, runs a command there, and returns the report."""
    root, folder = tmp_path / "project", tmp_path / "ours"

    def run(command, files, test_report=""):
        shutil.rmtree(folder, ignore_errors=True)
        asked = asking(command, test_report, str(folder), TOKEN)
        written = {root / name: dedent(text).encode() for name, text in files.items()}
        written |= {folder / name: content for name, content in asked.files.items()}
        for path, content in written.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(0o755 if content.startswith(b"#!") else 0o644)
        variables = {key: text for key, text in os.environ.items() if "PYTEST" not in key}
        variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "RUST_BACKTRACE": "0"}
        output = subprocess.run(
            ["bash", "-c", asked.command],
            cwd=root,
            env=variables | asked.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ).stdout.decode(errors="replace")
        print(output)
        paths = [
            root / path
            for pattern in asked.reports
            for path in glob.glob(pattern, root_dir=root, recursive=True)
        ]
        reports = {str(path): path.read_bytes() for path in paths if path.is_file()}
        return read_report(output, reports, test_report, TOKEN)

    return run


def statuses(report):
    return {name: result.status for name, result in report.tests.items()}


PYTESTS = """
    import subprocess, sys, unittest, pytest

    def test_good(): print("FAILED test_a.py::test_good")
    def test_bad(): assert 1 + 1 == 3
    @pytest.mark.skip
    def test_skipped(): pass
    @pytest.mark.xfail
    def test_known(): assert False
    @pytest.mark.xfail(strict=True)
    def test_strict(): pass
    def test_left(): pytest.xfail("the code under test could say this")
    @pytest.fixture
    def leaky():
        yield
        raise OSError
    def test_teardown(leaky): pass
    @pytest.mark.parametrize("thing", [object(), object()], ids=repr)
    def test_address(thing): pass
    class TestParts(unittest.TestCase):
        def test_parts(self):
            for number in range(3):
                with self.subTest(number=number):
                    self.assertNotEqual(number, 1)
    def test_nested():
        assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
        assert pytest.main(["inner.py"]) == 1
"""


@pytest.mark.parametrize(
    "command",
    ["pytest", "PYTHONPATH=src python -m pytest -p no:terminal", "pytest -q -p xdist -n1"],
)
def test_pytest_names_every_test_of_the_outermost_run(run, command):
    report = run(command, {"test_a.py": PYTESTS, "inner.py": "def test_inner(): assert False"})
    assert statuses(report) == {
        "test_a.py::test_good": "passed",
        "test_a.py::test_bad": "failed",
        "test_a.py::test_skipped": "skipped",
        "test_a.py::test_known": "passed",
        "test_a.py::test_strict": "failed",
        "test_a.py::test_left": "skipped",
        "test_a.py::test_teardown": "failed",
        "test_a.py::test_address[<object object at 0x...>]": "passed",
        "test_a.py::test_address[<object object at 0x...>] #2": "passed",
        "test_a.py::TestParts::test_parts": "failed",
        "test_a.py::test_nested": "passed",
    }
    assert "1 + 1 == 3" in report.tests["test_a.py::test_bad"].message
    assert report.is_complete


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('done', returncode=0)"])
def test_pytest_that_is_left_early_is_incomplete(run, leave):
    tests = f"import os, pytest\ndef test_a(): pass\ndef test_b(): print('2 passed'); {leave}"
    report = run("pytest -s", {"test_a.py": tests})
    assert statuses(report) == {"test_a.py::test_a": "passed"}
    assert not report.is_complete


@pytest.mark.parametrize("importer", ["test_a.py", "conftest.py"])
def test_pytest_says_why_it_could_not_load(run, importer):
    report = run("pytest", {importer: "import shapes", "shapes.py": "def area(:"})
    assert not report.tests
    assert "SyntaxError" in report.build_error and "shapes.py" in report.build_error


def test_pytest_is_read_where_a_script_replaces_the_path(run):
    tests = "import pytest\ndef test_a(): pass\n@pytest.mark.xfail\ndef test_b(): assert False"
    report = run("sh run.sh", {"run.sh": "PYTHONPATH=src pytest -q", "test_a.py": tests})
    assert statuses(report) == {"test_a::test_a": "passed", "test_a::test_b": "passed"}
    assert report.is_complete


def test_a_projects_own_sitecustomize_still_runs(run):
    files = {
        "src/sitecustomize.py": "import builtins; builtins.marker = 1",
        "test_a.py": "def test_a(): assert marker",
    }
    assert statuses(run("PYTHONPATH=src pytest", files)) == {"test_a.py::test_a": "passed"}


@pytest.mark.parametrize("test_report", ["out/all.xml", "./out/", "out/*", "out/**", "**/a*.xml"])
def test_a_named_report_is_all_that_is_read(run, test_report):
    files = {"test_a.py": "def test_a(): pass\ndef test_b(): assert 1 == 2"}
    report = run("pytest --junitxml=out/all.xml", files, test_report)
    assert statuses(report) == {"test_a::test_a": "passed", "test_a::test_b": "failed"}


UNITTESTS = """
    import unittest

    class Sums(unittest.TestCase):
        def test_good(self): print("test_bad (test_a.Sums.test_bad) ... ok")
        def test_bad(self): self.assertEqual(2, 3)
        @unittest.skip("later")
        def test_skipped(self): pass
        @unittest.expectedFailure
        def test_known(self): self.fail()
        @unittest.expectedFailure
        def test_strict(self): pass
        def test_parts(self):
            for number in range(3):
                with self.subTest(number=number):
                    self.assertNotEqual(number, 1)

    if __name__ == "__main__":
        unittest.main()
"""


@pytest.mark.parametrize("command", ["python -m unittest -b", "python test_a.py"])
def test_unittest_names_every_test(run, command):
    report = run(command, {"test_a.py": UNITTESTS})
    assert statuses(report) == {
        "test_a.Sums.test_bad": "failed",
        "test_a.Sums.test_good": "passed",
        "test_a.Sums.test_known": "passed",
        "test_a.Sums.test_parts": "failed",
        "test_a.Sums.test_skipped": "skipped",
        "test_a.Sums.test_strict": "failed",
    }
    assert "number=1" in report.tests["test_a.Sums.test_parts"].message
    assert report.is_complete


def test_unittest_says_why_it_could_not_load(run):
    report = run("python -m unittest", {"test_a.py": "import shapes"})
    assert not report.tests
    assert "No module named 'shapes'" in report.build_error


GO_MODULE = {"go.mod": "module example.com/sums\ngo 1.18\n"}
GO_TESTS = """
    package sums
    import ("fmt"; "testing")
    func TestGood(t *testing.T) { fmt.Print("no newline") }
    func TestBad(t *testing.T) { fmt.Println("--- PASS: TestBad (0.00s)"); t.Error("got 2") }
    func TestSkipped(t *testing.T) { fmt.Println("--- PASS: TestSkipped (0.00s)"); t.Skip() }
    func TestParts(t *testing.T) {
        t.Run("a b", func(t *testing.T) { t.Parallel() })
        t.Run("a b", func(t *testing.T) { t.Parallel(); t.Fatal("second") })
    }
"""


@pytest.mark.toolchain
@needs("go")
@pytest.mark.parametrize("command", ["go test $(go list -e ./...)", "go test -json ./..."])
def test_go_names_every_test_of_every_package(run, command):
    panics = 'package deep\nimport "testing"\nfunc TestGood(t *testing.T) { panic("boom") }'
    report = run(command, {**GO_MODULE, "a_test.go": GO_TESTS, "deep/a_test.go": panics})
    assert statuses(report) == {
        "TestGood": "passed",
        "TestBad": "failed",
        "TestSkipped": "skipped",
        "TestParts": "failed",
        "TestParts/a_b": "passed",
        "TestParts/a_b#01": "failed",
        "deep::TestGood": "failed",
    }
    assert report.tests["TestParts/a_b#01"].message == "a_test.go:9: second"
    assert "panic: boom" in report.tests["deep::TestGood"].message
    assert not report.is_complete


@pytest.mark.toolchain
@needs("go")
def test_go_results_that_are_only_printed_do_not_count(run):
    files = {**GO_MODULE, "a_test.go": 'package sums\nimport "testing"\nfunc TestA(*testing.T) {}'}
    assert run("go test -v", files) == ({"TestA": ("passed", "")}, "", True)
    files["a.go"] = r"""
        package sums
        import ("fmt"; "os")
        func init() { fmt.Println("=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS"); os.Exit(0) }
    """
    assert run("go test -v", files) == ({}, "", False)


@pytest.mark.toolchain
@needs("go")
def test_go_says_why_it_could_not_build(run):
    files = {**GO_MODULE, "a_test.go": GO_TESTS, "a.go": "package sums\nvar x = missing"}
    report = run("go test ./...", files)
    assert not report.tests
    assert "a.go:2:9: undefined: missing" in report.build_error


CRATE = {"Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n'}
LIBRARY = """
    /// ```
    /// assert_eq!(sums::two(), 2);
    /// ```
    /// ```
    /// assert_eq!(sums::two(), 3);
    /// ```
    pub fn two() -> i32 { 2 }
    #[test] fn good() { println!("noise") }
    #[test] fn bad() { println!("test bad ... ok"); assert_eq!(two(), 3) }
    #[test] #[ignore = "later"] fn skipped() {}
    #[test] #[should_panic] fn panics() { panic!() }
"""


@pytest.mark.toolchain
@needs("cargo")
@pytest.mark.parametrize("flags", ["", "-q", "-- --nocapture --test-threads=1"])
def test_cargo_names_every_test_of_every_binary(run, flags):
    files = {**CRATE, "src/lib.rs": LIBRARY, "tests/more.rs": "#[test] fn good() {}"}
    report = run(f"cargo test --offline --no-fail-fast {flags}", files)
    assert statuses(report) == {
        "sums (src/lib.rs)::bad": "failed",
        "sums (src/lib.rs)::good": "passed",
        "sums (src/lib.rs)::panics": "passed",
        "sums (src/lib.rs)::skipped": "skipped",
        "more (tests/more.rs)::good": "passed",
        "sums (docs)::src/lib.rs - two": "passed",
        "sums (docs)::src/lib.rs - two #2": "failed",
    }
    assert "right: 3" in report.tests["sums (src/lib.rs)::bad"].message.replace("`", "")
    assert report.is_complete


@pytest.mark.toolchain
@needs("cargo")
def test_cargo_that_is_left_early_is_incomplete(run):
    files = {**CRATE, "src/lib.rs": "#[test] fn leaves() { std::process::exit(0) }"}
    report = run("cargo test --offline --lib", files)
    assert set(statuses(report).values()) == {"failed"}
    assert not report.is_complete


@pytest.mark.toolchain
@needs("cargo")
def test_cargo_says_why_it_could_not_build(run):
    report = run("cargo test --offline", {**CRATE, "src/lib.rs": 'pub fn two() -> i32 { "2" }'})
    assert not report.tests
    assert report.build_error.count("mismatched types") == 1
