"""Makes templates of the strings in an author's Python file, which is parsed and never run."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from redraft.data.files import WebFile, digest
from redraft.errors import InputError


class Words(NamedTuple):
    """A string of the file, as the texts around its gaps. A gap is a field of an f-string."""

    parts: tuple[str, ...]

    @property
    def text(self) -> str:
        [text] = self.parts
        return text

    def stripped(self) -> "Words":
        return Words((self.text.strip(),))

    def formatted(self, *values: str) -> str:
        """As `filled`, for a string whose gaps are the `{}` of `str.format`."""
        return Words(tuple(self.text.split("{}"))).filled(*values)

    def filled(self, *values: str) -> str:
        """A Jinja expression for the string, with one of those expressions in each gap.

        The author's text is quoted, so nothing in it is read as Jinja.
        """
        terms = [repr(self.parts[0])]
        for value, part in zip(values, self.parts[1:], strict=True):
            terms += [f"({value})", repr(part)]
        return " ~ ".join(terms)


def read_words(file: WebFile, scope: str) -> list[Words]:
    """The strings of a class, a function or a variable, in order, without docstrings.

    `scope` is its name, after the names of those that it is in, as in `Class.method`.
    """
    content = file.read()
    if digest(content) != file.md5:  # it may have been put there by hand
        raise InputError(f"{file.path} is not the published file; remove it to download it again")
    node: ast.AST = ast.parse(content)
    for name in scope.split("."):
        node = next(inner for inner in ast.walk(node) if _name_of(inner) == name)
    return list(_strings(node))


def _name_of(node: ast.AST) -> str | None:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def _strings(node: ast.AST) -> Iterator[Words]:
    match node:
        case ast.Expr(value=ast.Constant()):
            return
        case ast.Constant(value=str(text)):
            yield Words((text,))
        case ast.JoinedStr(values=values):
            parts = [""]
            for value in values:
                if isinstance(value, ast.Constant):
                    parts[-1] += str(value.value)
                else:
                    parts.append("")
            yield Words(tuple(parts))
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _strings(child)


def shown(*expressions: str) -> str:
    """A template that shows those Jinja expressions, one after another."""
    return "".join("{{ " + expression + " }}" for expression in expressions)


def branches(cases: Mapping[str, str], otherwise: str) -> str:
    """A template that is the first of the `cases` whose Jinja condition holds."""
    text = ""
    for condition, template in cases.items():
        keyword = "elif" if text else "if"
        text += "{% " + f"{keyword} {condition}" + " %}" + template
    return text + "{% else %}" + otherwise + "{% endif %}"


class Wording(NamedTuple):
    """A task's published words, as replacements for our templates."""

    first_prompts: Mapping[str, str]
    system_prompt: str | None = None
    loop: Mapping[str, str] = {}  # feedback, and the request for a hint
