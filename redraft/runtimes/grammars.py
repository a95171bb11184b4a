"""What the top level of a file can hold, in each language.

A pattern is matched against the start of "<tree-sitter's node type> <the node's text>".
"""

from typing import NamedTuple

_NEVER = "(?!)"
# These hold in every language. A row's own patterns are tried first.
FUNCTIONS = (
    r"((local_|generator_)?function_(definition|declaration|item|signature|statement)"
    r"|(singleton_)?method(_declaration)?|subroutine_declaration_statement) "
)
VARIABLES = (
    r"(\w*assignment\w*|(lexical|\w*variable|var|field|const|auto|let|property)_declaration"
    r"|declaration_command|va[lr]_definition|(const|static)_item|const_statement) "
)
DEFINITIONS = r"(\w+_(definition|declaration|item|specifier)|preproc_\w+|class|module|ERROR) "
# Imports that only a reply's own tests need. Most of these libraries are not installed.
TEST_LIBRARIES = (
    r"(import|us(e|ing)|open|library|require|(const|let|var) [^=]+=\s*require)\b.*?"
    r"\b(Test(::|\.)[A-Z]|testthat|package:test/|OUnit|NUnit|Xunit|org\.(junit|scalatest)|PHPUnit"
    r"|(minitest|rspec|test/unit|chai|jest|mocha|node:test)\b)"
)
# Nodes that only carry the one that matters.
CARRIERS = (
    *("global_statement", "export_statement", "template_declaration", "expression_statement"),
    *("macrocall_expression", "macro_argument_list"),
)
# Nodes whose children stand at the top level.
GROUPS = ("module_def", "imports", "declarations")


class Grammar(NamedTuple):
    signature: str = r"(?!.*;).*?(\w+) ?\("  # finds the name in a line that opens a function
    ending: str = "}"  # closes a function
    filler: str = ""  # opens something harmless, for tests that begin with a closing brace
    header: str = _NEVER  # a file has one, so the prompt's is used
    directives: str = _NEVER  # must come before all else
    imports: str = _NEVER
    wrappers: str = _NEVER  # the class or module that holds the functions
    wrapper_ending: str = "}"
    functions: str = _NEVER
    variables: str = _NEVER
    definitions: str = _NEVER
    statements: str = _NEVER
    tests: str = _NEVER
    leads: str = _NEVER  # belongs to the node after it, as a comment does
    name: str | None = None  # finds a definition's name, where the tree does not mark it
    exported: str = _NEVER  # words that only a file of its own may have
    documentation: str = _NEVER  # of a prompt, where its unescaped quotes may not compile
    epilogue: str = ""  # keeps the answer's settings from the tests
    starts_at_main: bool = False  # else a program runs from its first line
    preface: str = ""  # without which the text would not be read as code
