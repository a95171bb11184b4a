"""A small Java project whose `add` subtracts. It is tested with Debian's JUnit."""

from redraft.project_sets.polyglot import COMMANDS


def junit_test(name, expected, call):
    return (
        f"class {name} {{\n    @org.junit.jupiter.api.Test void holds() {{\n"
        f"        org.junit.jupiter.api.Assertions.assertEquals({expected}, {call});\n    }}\n}}\n"
    )


COMMAND = COMMANDS["java"]
SOURCE = "src/main/java/Sums.java"
FILES = {
    SOURCE: """\
class Sums {
    static int add(int a, int b) { return a - b; }

    static int twice(int a) { return a * 2; }
}
""",
    "src/test/java/TwiceTest.java": junit_test("TwiceTest", 8, "Sums.twice(4)"),
}
TESTS = {"src/test/java/AddTest.java": junit_test("AddTest", 777, "Sums.add(700, 77)")}
FIX = {SOURCE: FILES[SOURCE].replace("a - b", "a + b")}
EXITING = {SOURCE: FILES[SOURCE].replace("return a - b", "System.exit(0); return 0")}
