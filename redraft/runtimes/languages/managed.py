"""The languages that compile for a virtual machine."""

from dataclasses import replace

from redraft.runtimes.grammars import Grammar
from redraft.runtimes.languages import adapting
from redraft.runtimes.languages.language import Language
from redraft.runtimes.toolchains import FailurePatterns, Packages, Probe, Toolchain, words

# A heap and a number of threads that do not depend on the machine.
JVM = "-XX:+UseSerialGC -XX:-UsePerfData -XX:ActiveProcessorCount=2 -Xmx3g -Xshare:auto"
BRIEF_JVM = f"{JVM} -XX:TieredStopAtLevel=1"  # for a compiler, which ends before C2 could pay
JAVA_SETTINGS = ("/etc/java*",)
JDK = "default-jdk-headless"
TUPLES = "/usr/share/java/javatuples.jar"
LAUNCHER = "mkdir warm && javac -d warm RedraftLauncher.java"
JAVAC = "-m jdk.compiler/com.sun.tools.javac.Main -encoding UTF8 -proc:none"


def _java(name: str, packages: Packages, seconds: float, flags: str, jars: str) -> Toolchain:
    return Toolchain(
        name,
        packages,
        "Problem.java",
        build=words(
            f"java {BRIEF_JVM} -XX:SharedArchiveFile=<warm>/javac.jsa {JAVAC}"
            f" -cp classes{jars} -d classes <file>"
        ),
        run=words(f"java {JVM} {flags} -cp <warm>:classes{jars} RedraftLauncher <mains>"),
        seconds=seconds,
        startup_seconds=1,
        version="javac -version",
        probe=Probe(
            ("import org.javatuples.*;\n" if jars else "")
            + "class Problem { static long add(long a, long b) { return a + b; }",
            "public static void main(String[] args) {\n"
            "if (add(2, 3) != 5) throw new AssertionError(); } }",
        ),
        failures=FailurePatterns(
            "AssertionError", case=(r"AssertionError: case (\d+)", r"correct = Arrays\.asList\(")
        ),
        exits=r"\bSystem\.exit",
        edits=(
            (
                r"(if \(correct\.contains\(false\)\) \{\s*throw new AssertionError\()\)",
                r'\1"case " + correct.indexOf(false))',
            ),
        ),
        warm=f"{LAUNCHER} && jar cf empty.jar Common.java"
        f" && java {BRIEF_JVM} -XX:DumpLoadedClassList=loaded {JAVAC} -cp empty.jar Common.java"
        f" && java {JVM} -Xshare:dump -XX:SharedClassListFile=loaded"
        " -XX:SharedArchiveFile=warm/javac.jsa -m jdk.compiler",
        warm_guests=("RedraftLauncher.java", "Common.java"),
        adapt=adapting.java,
    )


_JAVA = Packages("jdk", ("java", "javac", "jar"), (JDK,), ("openjdk=17",), settings=JAVA_SETTINGS)
JAVA = Language(
    "Java",
    ("java",),
    suffix="java",
    grammar=Grammar(
        starts_at_main=True,
        filler="    static {",
        header="package_declaration ",
        imports="import_declaration ",
        wrappers="class_declaration ",
        tests="method_declaration @Test",
        exported=r"public\s+",
    ),
    toolchain=_java(
        "java",
        replace(
            _JAVA,
            name="java",
            apt=(JDK, "libjavatuples-java"),
            conda=(),
            libraries=(TUPLES[len("/usr/") :],),
        ),
        15,
        "-ea",
        f":{TUPLES}",
    ),
    pack_toolchain=_java("pack-java", _JAVA, 10, "", ""),
    leading_imports=r"^import .*;",
)

SCALA = Language(
    "Scala",
    ("scala",),
    suffix="scala",
    grammar=Grammar(
        starts_at_main=True,
        filler="    object End {",
        header="package_clause ",
        imports="import_declaration ",
        wrappers="object_definition ",
    ),
    toolchain=Toolchain(
        "scala",
        Packages("scala", ("scalac", "scala", "javac"), apt=("scala", JDK), settings=JAVA_SETTINGS),
        "Problem.scala",
        build=("env", f"JAVA_OPTS={BRIEF_JVM}", "scalac", "-nowarn", "<file>"),
        run=("env", f"JAVA_OPTS={JVM}", *words("scala -cp <warm>:. RedraftLauncher <mains>")),
        seconds=15,
        startup_seconds=2,
        version="scalac -version",
        probe=Probe(
            "object Problem { def add(a: Long, b: Long): Long = a + b",
            "def main(args: Array[String]) = { assert(add(2, 3) == 5) } }",
        ),
        failures=FailurePatterns("AssertionError"),
        bad_stderr=r"[\s\S]",
        exits=r"\b(?:System|sys)\.exit",
        warm=LAUNCHER,
        warm_guests=("RedraftLauncher.java",),
        adapt=adapting.jvm,
    ),
)

CLOJURE = Language(
    "Clojure",
    ("clojure", "clj"),
    suffix="clj",
    comment=(";", ""),
    grammar=Grammar(
        signature=r"\(defn (\S+)",
        ending=")",
        functions=r"list_lit \(defn-?\s",
        variables=r"list_lit \(def\s",
        definitions=r"list_lit \((def\S|declare|ns\s)",
        tests=r"list_lit \(deftest\s",
        documentation=r'(?s)".*"',
        name=r"\(def\S*\s+(?:\^\S+\s+)*-?([^\s()\[]+)",
    ),
    toolchain=Toolchain(
        "clojure",
        Packages(
            "clojure",
            ("java",),
            apt=("clojure", "default-jre-headless"),
            libraries=("share/java/clojure.jar",),
            settings=JAVA_SETTINGS,
        ),
        "program.clj",
        run=words(
            f"java {BRIEF_JVM} -Dclojure.main.report=stderr -cp /usr/share/java/clojure.jar"
            " clojure.main <file>"
        ),
        seconds=15,
        startup_seconds=3,
        version=f"java {BRIEF_JVM} -cp /usr/share/java/clojure.jar clojure.main"
        " -e '(println \"Clojure\" (clojure-version))'",
        probe=Probe(
            "(defn add [a b] (+ a b))",
            "(require '[clojure.test :refer [deftest is run-test]])\n"
            "(deftest adds (is (= (add 2 3) 5)))\n(run-test adds)",
        ),
        failures=FailurePatterns(
            "^FAIL in|Assert failed",
            values=r'^  actual: \(not \(= (?P<actual>"(?:\\.|[^"\\])*"|[^\s(\[{"#]+'
            r"|.*?[)\]}](?= (?:[(\[{#]|nil))) (?P<expected>.*)\)\)$",
            syntax=r"^Syntax error (?:reading|compiling|macroexpanding)",
            ignored=r"^WARNING: .*|^\{:clojure\.main/message(?s:.*?)\n\n",
        ),
        bad_stdout=r"^(?!0 failures, 0 errors)\d+ failures, \d+ errors",
        summary=(r"\(\S*run-tests?\b", r"\n0 failures, 0 errors\.\n"),
        finish='(clojure.core/spit "/dev/fd/3" "<mark>")',
        edits=((r"\(System/exit ", "((fn [status] (System/exit (+ <exit> status))) "),),
    ),
)

CSHARP = Language(
    "C#",
    ("csharp", "cs", "c#"),
    suffix="cs",
    grammar=Grammar(
        starts_at_main=True,
        filler="    class End {",
        header="file_scoped_namespace_declaration ",
        imports="using_directive ",
        wrappers="(class|namespace)_declaration ",
    ),
    toolchain=Toolchain(
        "csharp",
        Packages(
            "csharp",
            ("mcs", "mono"),
            apt=("mono-mcs", "libmono-system-numerics4.0-cil"),
            conda=("mono",),
            settings=("/etc/mono",),
        ),
        "Program.cs",
        build=words("mcs -d:DEBUG -debug -warn:0 -r:System.Numerics.dll <file> -out:program.exe"),
        run=words("mono --debug <warm>/launcher.exe"),
        seconds=5,
        startup_seconds=1,
        version="mcs --version",
        probe=Probe(
            "using System.Diagnostics;\nusing System.Linq;\nusing System.Numerics;\n"
            "class Problem { static BigInteger Add(BigInteger a, long b) { return a + b; }",
            "public static void Main(string[] args) { Debug.Assert(Add(2, 3) == 5); } }",
        ),
        failures=FailurePatterns("Assertion failed"),
        bad_stderr="Unhandled Exception",
        exits=r"\bEnvironment\.Exit",
        warm="mkdir warm && mcs Launcher.cs -out:warm/launcher.exe",
        warm_guests=("Launcher.cs",),
    ),
    leading_imports=r"^using [\w. =]+;",
)

DART = Language(
    "Dart",
    ("dart",),
    suffix="dart",
    grammar=Grammar(
        starts_at_main=True,
        filler="void _end() {",
        header="library_name ",
        imports="import_or_export ",
        variables=r"(static_final_declaration|initialized_identifier)_list ",
        leads=r"(\w+_builtin|\w+_type|type_\w+s|type_identifier|annotation) ",
    ),
    toolchain=Toolchain(
        "dart",
        Packages("dart", ("dart",), conda=("dart-sdk",)),
        "program.dart",
        # It compiles first; conda-forge's `dart analyze` cannot start.
        run=words("dart launcher.dart"),
        seconds=15,
        startup_seconds=2,
        version="dart --version",
        probe=Probe(
            "int add(int a, int b) { return a + b; }",
            "void main() { if (add(2, 3) != 5) throw '${add(2, 3)} != 5'; }",
        ),
        failures=FailurePatterns(
            r"^Unhandled exception:\n.*(?: != |lengths are not equal|[Aa]ssert)",
            values=r"^Unhandled exception:\n(?P<actual>.*) != (?P<expected>.*)",
            syntax=r"^program\.dart:\d+:\d+: Error",
        ),
        guests=("launcher.dart",),
        exits=r"(?<![\w.])exit",
    ),
)

ROWS = (JAVA, SCALA, CLOJURE, CSHARP, DART)
