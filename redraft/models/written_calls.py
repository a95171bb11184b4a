"""Finds the tool calls that a model wrote into its text, where no server has parsed them.

No library's parser fits. Those of vLLM and SGLang come with PyTorch, and like that of Transformers
must be told the model's family, which a server does not say. agent-tool-parser needs neither, but
its 0.1.3 reads under half of the forms in our tests. So the markers are listed here, and what
stands between them goes to Python's JSON and source parsers.
"""

import ast
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from redraft.fences import fenced_parts
from redraft.python_source import parse
from redraft.records import ToolCall

Named = tuple[str, str]  # a function's name, and its arguments as JSON or as bare code

_BAR = "[|\uff5c]"  # DeepSeek's is full-width, and its underscore is a block
_GAP = "[_\u2581]"
# What opens a family's calls, and what closes them. A reply may end in place of the latter.
_MARKERS = {
    r"<(?:\w+:)?tool_calls?>": r"</(?:\w+:)?tool_calls?>",  # Hermes, Qwen, GLM, MiniMax and Seed
    r"<function=(?=[\w.]+>)": r"</function>(?:\s*</tool_call>)?",  # Qwen's XML alone, and Llama 3.1
    rf"<(?:{_BAR}DSML{_BAR})?(?:function_calls?|tool_calls|TOOLCALL)>": (
        rf"</(?:{_BAR}DSML{_BAR})?(?:function_calls?|tool_calls|TOOLCALL)>"
    ),
    r"(?=<invoke name=)": r"</invoke>",
    r"\[TOOL_CALLS\]": r"(?=\[TOOL_CALLS\])",  # Mistral
    r"<\|python_(?:tag|start)\|>": r"<\|(?:eom_id|eot_id|python_end)\|>",  # Llama 3 and 4
    # DeepSeek, Kimi and LFM
    rf"(?:<{_BAR}tool{_GAP}calls{_GAP}(?:section_)?begin{_BAR}>\s*)?"
    rf"<{_BAR}tool{_GAP}call{_GAP}(?:begin|start){_BAR}>": (
        rf"<{_BAR}tool{_GAP}call{_GAP}end{_BAR}>"
    ),
    r"<\|tool_call\|?>": r"<\|?/?tool_call\|>",  # Gemma 4, Granite and Phi
    r"<start_function_call>": r"<end_function_call>",  # FunctionGemma
    r"<\|START_ACTION\|>": r"<\|END_ACTION\|>",  # Command
    r"<\|action_start\|>\s*<\|(?:plugin|interpreter)\|>": r"<\|action_end\|>",  # InternLM
    r"\bfunctools(?=\[\s*\{)": r"<\|end\|>",  # Phi 4
    # gpt-oss, with its special tokens or without
    r"(?:<\|start\|>)?(?:assistant)?(?:(?:<\|channel\|>)?(?:commentary|analysis) ?(?=to=)"
    r"| ?(?=to=[\w.]+ ?<\|channel\|>))": r"<\|(?:call|end)\|>",
}
_CALL = re.compile(
    "|".join(rf"{opening}(.*?)(?:{closing}|\Z)" for opening, closing in _MARKERS.items()), re.DOTALL
)
# A name, and then its arguments.
_HEADED = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(\w+)(?:\[CALL_ID\]\w+)?\[ARGS\](.*)",
        r"to=([\w.]+?)(?:[ <].{0,80}?)??<\|message\|>(.*)",
        r"to=([\w.]+?) ?(?:json|code)(.*)",
        rf"function<{_BAR}tool{_GAP}sep{_BAR}>([\w.]+)\s*```(?:json)?(.*?)(?:```)?",
        rf"([\w.]+)(?::\d+)?\s*<{_BAR}tool{_GAP}(?:sep|call_argument_begin){_BAR}>(.*)",
        r"(?:<function=)?([\w.]+)>?\s*(\{\s*\".*?)(?:</function>)?",
    )
]
# A name, and then each argument between markers of its own: the call, and one argument.
_TAGGED = [
    (re.compile(call, re.DOTALL), re.compile(argument, re.DOTALL))
    for call, argument in (
        (
            r"(?:\A|<function=)([\w.]+)>\s*(<parameter=.*?)(?:</function>|\Z)",
            r"<parameter=(\w+)>(.*?)(?:</parameter>|(?=<parameter=)|\Z)",
        ),
        (
            r'invoke name="([\w.]+)">(.*?)(?:</[^<>]*invoke>|\Z)',
            r'parameter name="(\w+)"[^<>]*>(.*?)(?:</[^<>]*parameter>|\Z)',
        ),
        (
            r"\A([\w.]+)\s*(<arg_key>.*)",
            r"<arg_key>(\w+)</arg_key>\s*<arg_value>(.*?)(?:</arg_value>|\Z)",
        ),
        (r"\Acall:([\w.]+)(\{.*)", r'(\w+): ?(?:<\|"\|>|<escape>)(.*?)(?:<\|"\|>|<escape>|\Z)'),
    )
]
_BARE_JSON = re.compile(r'\A\s*\{\s*"name"\s*:.*"(?:arguments|parameters)"\s*:', re.DOTALL)
_JSON_START = re.compile(r'^[ \t]*(?=(?:\[\s*)?\{\s*")', re.MULTILINE)
_DATA_TAGS = ("", "json", "tool_call", "tool_code", "tool", "xml")
_PYTHON_TOOL = re.compile(r"(?:functions\.)?python")
_DECODER = json.JSONDecoder(strict=False)  # models leave line breaks unescaped
MAX_CALLS = 200  # that are read in one text; a model in a loop writes thousands


class WrittenCall(NamedTuple):
    start: int
    end: int
    call: ToolCall


def written_calls(text: str) -> list[WrittenCall]:
    """The calls in a text, in any of the forms that chat templates use."""
    calls = []
    for start, end, named in _spans(text):
        for number, (name, arguments) in enumerate(named):
            checksum = zlib.crc32(ascii((text, start, number)).encode())
            # Mistral's templates demand an id of nine letters or digits.
            call = ToolCall(
                id=f"c{checksum:08x}", name=name.removeprefix("functions."), arguments=arguments
            )
            calls.append(WrittenCall(start, end, call))
    return calls


def _marked(text: str) -> Iterator[tuple[int, int, list[Named]]]:
    """The calls between a family's markers. A marker in an answer's code, or in quotes, is none."""
    position = 0
    for _ in range(MAX_CALLS):
        found = _CALL.search(text, position)
        if not found:
            return
        if _is_quoted(text, found.start()):
            position = found.start() + 1
            continue
        body = next(part for part in found.groups() if part is not None).strip()
        yield found.start(), found.end(), _calls_in(body)
        position = found.end()


def _is_quoted(text: str, offset: int) -> bool:
    if text.endswith("`", 0, offset):
        return True
    code = (part for part in fenced_parts(text) if part.is_closed and part.tag not in _DATA_TAGS)
    return any(part.start <= offset < part.end for part in code)


def _unmarked(text: str) -> Iterator[tuple[int, int, list[Named]]]:
    """Calls with no marker, bare or in a fence. Only one of our tool can be told from data."""
    if named := _our_calls(text.strip()):
        yield 0, len(text), named
        return
    for block in fenced_parts(text):
        if block.tag in _DATA_TAGS and (named := _our_calls("\n".join(block.lines).strip())):
            yield block.start, block.end, named


def _after_words(text: str) -> Iterator[tuple[int, int, list[Named]]]:
    """Calls in JSON that begin a line outside any fence."""
    blocks = fenced_parts(text)
    end = 0
    for found in islice(_JSON_START.finditer(text), MAX_CALLS):
        if found.end() >= end and not any(
            block.start <= found.end() < block.end for block in blocks
        ):
            with suppress(ValueError, RecursionError):
                _, end = _DECODER.raw_decode(text, found.end())
                if named := _our_calls(text[found.end() : end]):
                    yield found.start(), end, named


def _spans(text: str) -> list[tuple[int, int, list[Named]]]:
    """Where each group of calls stands. A text has them all in one form."""
    for find in (_marked, _unmarked, _after_words):
        if spans := list(find(text)):
            return spans
    if _BARE_JSON.match(text):  # Llama 3's, broken or of another tool
        return [(0, len(text), _calls_in(text.strip()))]
    return []


def _our_calls(text: str) -> list[Named]:
    named = _json_calls(text) or _pythonic_calls(text)
    # With no arguments, `{"name": "python"}` is data: perhaps the answer to a question.
    is_ours = any(_PYTHON_TOOL.fullmatch(name) and given != "null" for name, given in named)
    return named if is_ours else []


def _calls_in(body: str) -> list[Named]:
    """The calls within one pair of markers. A body of no known form is taken for bare code."""
    if named := _json_calls(body) or _pythonic_calls(body):
        return named
    for header in _HEADED:
        if found := header.fullmatch(body):
            return [(found[1], found[2].strip())]
    for call, argument in _TAGGED:
        if calls := call.findall(body):
            return [(name, _tagged_arguments(argument, rest)) for name, rest in calls]
    return [("python", body)]


def _tagged_arguments(argument: re.Pattern[str], text: str) -> str:
    return json.dumps({name: value.strip("\n") for name, value in argument.findall(text)})


def _json_calls(body: str) -> list[Named]:
    """The calls in one or more JSON values, each of which is a call or a list of them."""
    entries: list[Any] = []
    try:
        while body:
            value, end = _DECODER.raw_decode(body)
            entries += value if isinstance(value, list) else [value]
            body = body[end:].lstrip(" \r\n\t;,")
        return [_json_call(entry) for entry in entries]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return []


def _json_call(entry: dict[str, Any]) -> Named:
    if isinstance(entry.get("function"), dict):
        entry = entry["function"]
    name = entry.get("tool_name") or entry["name"]
    arguments = entry.get("arguments", entry.get("parameters"))
    if arguments is None and "code" in entry:  # it stands beside the name
        arguments = {"code": entry["code"]}
    return str(name), arguments if isinstance(arguments, str) else json.dumps(arguments)


def _pythonic_calls(body: str) -> list[Named]:
    """The calls in `[python(code="...")]`, as Llama 4, OLMo and LFM write them."""
    tree = parse(body) if body.startswith(("[", "python(")) else None
    calls: list[ast.expr] = []
    for statement in tree.body if tree else ():
        if not isinstance(statement, ast.Expr):
            return []
        value = statement.value
        calls += value.elts if isinstance(value, ast.List) else [value]
    named = []
    for call in calls:
        match call:
            case ast.Call(ast.Name(name), [], [ast.keyword(key, ast.Constant(str(text)))]):
                named.append((name, json.dumps({key: text})))
            case ast.Call(ast.Name("python"), [ast.Constant(str(text))], []):
                named.append(("python", json.dumps({"code": text})))
            case _:
                return []
    return named
