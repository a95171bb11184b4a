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
    preface: str = ""  # without which the text would not be read as code


_SCRIPT = Grammar(
    signature=r"(?:function|const) (\w+)",
    imports=r"import_statement |\w+_declaration \w+ [^=]+=\s*require\(",
    exported=r"export\s+(default\s+)?(?=function|const|let|var|class|async|type|interface|enum)",
    tests=r"export_statement export\s*(\{|default\s+\w+\s*;?$)",
)
GRAMMARS = {
    "bash": Grammar(filler="_end() { :"),
    "clojure": Grammar(
        signature=r"\(defn (\S+)",
        ending=")",
        functions=r"list_lit \(defn-?\s",
        variables=r"list_lit \(def\s",
        definitions=r"list_lit \((def\S|declare|ns\s)",
        tests=r"list_lit \(deftest\s",
        documentation=r'(?s)".*"',
        name=r"\(def\S*\s+(?:\^\S+\s+)*-?([^\s()\[]+)",
    ),
    "cpp": Grammar(
        filler="namespace {",
        imports=r"preproc_include |using_declaration using namespace std\b",
        definitions=r"declaration [^=]*\)\s*;",
        variables="declaration ",
    ),
    "csharp": Grammar(
        filler="    class End {",
        header="file_scoped_namespace_declaration ",
        imports="using_directive ",
        wrappers="(class|namespace)_declaration ",
    ),
    "d": Grammar(
        ending="",
        header="module_declaration ",
        imports="import_declaration ",
        tests="unittest_declaration ",
    ),
    "dart": Grammar(
        filler="void _end() {",
        header="library_name ",
        imports="import_or_export ",
        variables=r"(static_final_declaration|initialized_identifier)_list ",
        leads=r"(\w+_builtin|\w+_type|type_\w+s|type_identifier|annotation) ",
    ),
    "elixir": Grammar(
        ending="end",
        wrappers="call defmodule ",
        wrapper_ending="end",
        functions="call defp? ",
        definitions=r"call (def|import |alias |require |use )|unary_operator @",
        variables=r"binary_operator \w+ = ",
        leads=r"unary_operator @(doc|spec)\b",
        name=r"(?:def\w*\s+)?([\w.?!]+)",
    ),
    "go": Grammar(
        header="package_clause ",
        imports="import_declaration ",
        tests=r"function_declaration func (Example|Benchmark|Fuzz)\w*\((\)\s*\{|\w+ \*testing)",
    ),
    "haskell": Grammar(
        signature=r"([\w']+) .*=$",
        ending="",
        header="header ",
        directives=r"pragma \{-#\s*(LANGUAGE|OPTIONS)",
        imports="import ",
        functions="(function|signature|bind) ",
        definitions="(data_type|newtype|type_synonym|instance) ",
        statements="top_splice ",
        leads="haddock ",
    ),
    "java": Grammar(
        filler="    static {",
        header="package_declaration ",
        imports="import_declaration ",
        wrappers="class_declaration ",
        tests="method_declaration @Test",
        exported=r"public\s+",
    ),
    "javascript": _SCRIPT,
    "julia": Grammar(
        ending="end",
        imports=r"(using|import)_statement \w+ [^.]",  # a module of its own must be defined first
        functions=r"assignment [\w!]+\(",
        leads="string_literal ",
        documentation='(?s)""".*"""',
    ),
    "lua": Grammar(ending="end", tests="return_statement "),
    "ocaml": Grammar(
        signature=r"let (\S+)",
        ending="",
        statements=r"value_definition let\s*(\(\)|_)\s*=|expression_item ",
        functions=r"value_definition let\s+(rec\s|[\w']+\s+[^=:\s])",
        variables="value_definition ",
        documentation=r"(?s)\(\*.*\*\)",
    ),
    "perl": Grammar(
        signature=r"sub (\w+)",
        header="package_statement package \\S+;",
        definitions="use_statement ",
        epilogue="no strict; no warnings;\n",
    ),
    "php": Grammar(
        header="(php_tag|text|text_interpolation) ",
        directives="declare_statement ",
        preface="<?php\n",
    ),
    "python": Grammar(signature=r"def (\w+)"),  # its replies have an extractor of their own
    "r": Grammar(
        signature=r"(\S+) <- function",
        imports=r"call (library|require)\(",
        variables=r"binary_operator \S+\s*(<<?-|=)",
    ),
    "racket": Grammar(
        signature=r"\(define \(([^\s)]+)",
        ending=")",
        header="extension ",
        imports=r"list \(require\s",
        functions=r"list \(define(/\w+)?\s+(\(|\S+\s+\((lambda|λ))",
        variables=r"list \(define\s",
        definitions=r"list \((define\S|struct)",
        tests=r"list \(module[+*] (test|main)\b",
        name=r"\((?:define\S*|struct)\s+\(*([^\s()]+)",
    ),
    "ruby": Grammar(ending="end", imports="call require "),
    "rust": Grammar(
        signature=r"\s*(?:pub )?fn (\w+)",
        filler="mod end {",
        directives="inner_attribute_item ",
        imports="(use|extern_crate)_declaration ",
        tests=r"\w+ #\[(cfg\(test\)|test)\]",
        leads="attribute_item ",
    ),
    "scala": Grammar(
        filler="    object End {",
        header="package_clause ",
        imports="import_declaration ",
        wrappers="object_definition ",
    ),
    "swift": Grammar(filler="do {", imports="import_declaration "),
    "typescript": _SCRIPT,
}
