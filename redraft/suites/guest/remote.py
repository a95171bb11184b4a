"""Keeps an answer in a process of its own, and lets tests call it as if it were in theirs.

Only data crosses. It is pickled with no class or function in it, so reading it runs none of the
answer's code. Any other object stays with the answer, and the tests get a `Handle`, which is never
told what it is compared with.

The frames that the tests' process adds: U the tests need live objects after all; G the answer sent
nonsense; O the seconds that crossing has cost so far.
"""

import builtins
import collections
import io
import json
import operator
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from marshal import dumps
from os import _exit, read, write
from time import process_time
from types import ModuleType
from typing import Any, NoReturn

from redraft.suites.guest.reporting import (
    CANDIDATE,
    REPORT,
    UNWRAP,
    describe,
    import_module,
    new_module,
    run_source,
    send,
)

TO_ANSWER = 4  # the socket, in the tests' process
# What sealed tests may import: nothing that would change, or watch, the answer's process.
LIBRARIES = """
    __future__ bisect cmath collections copy datetime decimal fractions functools hashlib heapq
    itertools json math numbers numpy operator random re statistics string textwrap typing
""".split()  # noqa: SIM905
ATOMS = frozenset([type(None), bool, int, float, str, bytes, tuple, frozenset])
MUTABLE = (list, dict, set, bytearray, collections.deque)
FACTORIES = {kind.__name__: kind for kind in (int, float, str, list, set, dict)}
# The arguments from which the other side makes an equal value.
COPIED: dict[str, Callable[[Any], Any]] = {
    "builtins.complex": lambda value: (value.real, value.imag),
    "builtins.range": lambda value: (value.start, value.stop, value.step),
    "builtins.slice": lambda value: (value.start, value.stop, value.step),
    "collections.Counter": lambda value: (dict(value),),
    "collections.OrderedDict": lambda value: (list(value.items()),),
    "collections.deque": lambda value: (list(value), value.maxlen),
    "datetime.date": lambda value: value.__reduce_ex__(4)[1],
    "datetime.datetime": lambda value: value.__reduce_ex__(4)[1],
    "datetime.time": lambda value: value.__reduce_ex__(4)[1],
    "datetime.timedelta": lambda value: (value.days, value.seconds, value.microseconds),
    "datetime.timezone": lambda value: value.__getinitargs__(),
    "decimal.Decimal": lambda value: (value.as_tuple()[:],),
    "fractions.Fraction": lambda value: (value.numerator, value.denominator),
    "zoneinfo.ZoneInfo": lambda value: (value.key,),
}
# What a handle passes on. None of them carries a value that the tests expect.
OPERATIONS: dict[str, Callable[..., Any]] = {
    f"__{function.__name__}__": function
    for function in (bool, len, iter, next, reversed, str, repr, format, int, float)
} | {"__index__": operator.index, "__getitem__": operator.getitem}
OPERATIONS["__call__"] = lambda function, /, *arguments, **named: function(*arguments, **named)
OPERATIONS["send"] = lambda generator, value: generator.send(value)
OPERATIONS["throw"] = lambda generator, error: generator.throw(error)
OPERATIONS["close"] = lambda generator: generator.close()
# Each call looks through the latest containers of earlier calls, so they are kept few.
MAX_WATCHED, MAX_WATCHED_ITEMS = 16, 1000
DEEPEST = 20_000  # of nested containers
ANSWERS = "solution"  # the module of each class that is made here in the likeness of one there
DESCRIPTION = "_redraft_description"  # on an exception, as the answer's process described it


def full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def is_array(value: object) -> bool:
    return "numpy" in sys.modules and issubclass(type(value), sys.modules["numpy"].ndarray)


def copied(value: Any, kind: type) -> tuple[Any, ...] | None:
    """A value of a well-known kind, in parts that are nearer to plain data."""
    if (name := full_name(kind)) in COPIED:
        return ("copy", name, COPIED[name](value))
    if kind is collections.defaultdict and value.default_factory in (None, *FACTORIES.values()):
        return ("defaultdict", getattr(value.default_factory, "__name__", None), dict(value))
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(kind, numpy.ndarray | numpy.generic) and value.dtype.kind != "V":
        array = numpy.asarray(value)
        items = array.ravel().tolist() if array.dtype.hasobject else array.tobytes()
        return ("numpy", array.dtype.str, array.shape, items, is_array(value))
    return None


def rebuilt(tag: str, *parts: Any) -> Any:
    if tag == "copy" and parts[0] in COPIED:
        module, name = parts[0].split(".")
        return getattr(import_module(module), name)(*parts[1])
    if tag == "defaultdict":
        return collections.defaultdict(FACTORIES.get(parts[0]), parts[1])
    dtype, shape, items, is_whole = parts
    numpy = import_module("numpy")
    if numpy.dtype(dtype).kind == "V":
        raise pickle.UnpicklingError("not plain data")
    if numpy.dtype(dtype).hasobject:
        array = numpy.fromiter(items, object)
    else:
        array = numpy.frombuffer(items, dtype).copy() if items else numpy.zeros(shape, dtype)
    return array.reshape(shape) if is_whole else array[0]


class Packer(pickle.Pickler):
    def __init__(self, in_parts: Callable[[Any], Any], arguments: list[Any]) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, 5)
        self.in_parts = in_parts
        self.parts = {id(one): (one, ("argument", at)) for at, one in enumerate(arguments)}
        self.mutable: dict[int, Any] = {}

    def add(self, value: Any) -> None:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, 2 * DEEPEST))
        try:
            self.dump(value)
        finally:
            sys.setrecursionlimit(limit)

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        if kind in ATOMS:
            return None
        if issubclass(kind, MUTABLE) or is_array(value):
            self.mutable[id(value)] = value
        if id(value) not in self.parts:
            if kind in (list, dict, set, bytearray):
                return None
            self.parts[id(value)] = (value, copied(value, kind) or self.in_parts(value))
        return self.parts[id(value)][1]


class Unpacker(pickle.Unpickler):
    def __init__(self, data: bytes, from_parts: Callable[..., Any], arguments: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self.from_parts, self.arguments = from_parts, arguments
        self.made: dict[int, Any] = {}

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("not plain data")

    def persistent_load(self, parts: Any) -> Any:
        if parts[0] == "argument":
            return self.arguments[parts[1]]
        if id(parts) not in self.made:
            make = rebuilt if parts[0] in ("copy", "defaultdict", "numpy") else self.from_parts
            self.made[id(parts)] = (parts, make(*parts))
        return self.made[id(parts)][1]


def post(link: int, data: bytes) -> None:
    left = memoryview(len(data).to_bytes(8, "big") + data)
    while left:
        left = left[write(link, left) :]


def collect(link: int) -> bytes:
    """The two sides take turns, so the socket holds one message at most."""
    data = bytearray()
    while len(data) < 8 + int.from_bytes(data[:8], "big"):
        if not (piece := read(link, 1 << 16)):
            raise EOFError
        data += piece
    return bytes(data[8:])


def contents(container: Any) -> list[Any]:
    if is_array(container):
        return [container.copy()]
    if isinstance(container, dict):
        return [part for item in container.items() for part in item]
    return list(container)


def has_changed(container: Any, before: list[Any], now: list[Any]) -> bool:
    if is_array(container):
        return bool(now[0].tobytes() != before[0].tobytes())
    return len(now) != len(before) or not all(map(operator.is_, now, before))


def refill(container: Any, items: list[Any]) -> None:
    if is_array(container):
        if container.tobytes() != items[0].tobytes():  # it may be read-only
            container[...] = items[0]
        return
    container.clear()
    if isinstance(container, dict):
        for key, item in zip(items[::2], items[1::2], strict=True):
            container[key] = item
    else:
        (container.update if isinstance(container, set) else container.extend)(items)


def lineage(kind: type) -> tuple[Any, ...]:
    bases = [lineage(base) for base in kind.__bases__ if issubclass(base, BaseException)]
    return (str(kind.__module__), kind.__name__, id(kind), bases)


def equal_data(value: Any) -> tuple[Any, ...]:
    """The plain value, if there is one, that an object with its own idea of equality stands for."""
    kind: Any = type(value)
    if kind.__eq__ is object.__eq__ or hasattr(value, "__next__"):
        return ()
    makers: list[Any] = [int, float, complex, str]
    if hasattr(value, "__len__"):
        makers += [list, tuple, dict, set]
    held = [*getattr(value, "__dict__", {}).values()]
    for make in (*makers, *(lambda _, one=one: one for one in held)):
        with suppress(Exception):
            data = make(value)
            if type(data) in (*ATOMS, *MUTABLE, complex) and (value == data) is True:
                return (data,)
    return ()


class Callee:
    """Nothing here is trusted: the answer could replace all of it."""

    def __init__(self) -> None:
        self.objects: dict[int, Any] = {0: self.load}
        # The containers that both sides hold. An answer may keep one, and change it later.
        self.watched: list[Any] = []
        self.before: list[list[Any]] = []

    def serve(self, link: int) -> None:
        while True:
            unpacker = Unpacker(collect(link), lambda _, number: self.objects[number], [])
            operation, number, arguments, named = unpacker.load()
            self.watch(unpacker.load())
            target = self.objects[number]
            try:
                outcome = (True, OPERATIONS[operation](target, *arguments, **dict(named)))
                reply = self.reply(outcome)
            except BaseException as error:
                reply = self.reply((False, (describe(error), error)))
            post(link, reply)

    def watch(self, containers: Sequence[Any]) -> None:
        self.watched += containers
        self.before += map(contents, containers)

    def reply(self, outcome: Any) -> bytes:
        now = list(map(contents, self.watched))
        changed = enumerate(map(has_changed, self.watched, self.before, now))
        packer = Packer(self.in_parts, self.watched)
        packer.add((*outcome, tuple((at, tuple(now[at])) for at, has in changed if has)))
        known = set(map(id, self.watched))
        given = tuple(
            one
            for number, one in packer.mutable.items()
            if number not in known and type(one).__module__ in ("builtins", "collections", "numpy")
        )
        self.before = now
        self.watch(given)
        latest = reversed(self.watched[-MAX_WATCHED:])
        sizes = accumulate(one.size if is_array(one) else len(one) for one in latest)
        forgotten = len(self.watched) - sum(size <= MAX_WATCHED_ITEMS for size in sizes)
        del self.watched[:forgotten], self.before[:forgotten]
        packer.add((given, forgotten))
        return packer.file.getvalue()

    def load(self, plan: dict[str, Any]) -> dict[str, Any]:
        os.chdir(plan["folder"])
        sys.path[:] = plan["path"]
        names = new_module(plan["module"])
        names["__file__"] = os.path.abspath(CANDIDATE)
        run_source(plan["preamble"], "<preamble>", names)
        run_source(plan["source"], CANDIDATE, names)
        found = {name: self.offer(name, names[name]) for name in plan["names"] if name in names}
        imported: dict[str, Any] = {}  # beside its tests, an answer could use their imports
        run_source(plan["imports"], "<imports>", imported)
        names.update(imported | names)
        return found

    def offer(self, name: str, value: Any) -> tuple[Any, ...]:
        if isinstance(value, ModuleType):
            return ("module", value.__name__)
        if isinstance(value, type) and issubclass(value, BaseException):
            return ("exception", lineage(value))
        if not callable(value):
            return ("value", value)
        homes = [one for one in LIBRARIES if getattr(sys.modules.get(one), name, None) is value]
        return ("function", self.keep(value), isinstance(value, type), homes)

    def keep(self, value: Any) -> int:
        self.objects[id(value)] = value
        return id(value)

    def in_parts(self, value: Any) -> tuple[Any, ...]:
        kind, number = type(value), self.keep(value)
        if issubclass(kind, BaseException):
            arguments, text = value.args, ""
            with suppress(Exception):
                text = str(value)
                arguments = value.__reduce__()[1] if issubclass(kind, OSError) else arguments
            return ("error", number, lineage(kind), arguments, text, dict(vars(value)))
        fields = getattr(value, "_fields", ()) if issubclass(kind, tuple) else ()
        for base in kind.__mro__[1:]:
            if base in (list, tuple, set, frozenset, dict):
                return ("subclass", number, kind.__name__, base(value), fields)
            if unwrap := dict(UNWRAP).get(base):
                return ("subclass", number, kind.__name__, unwrap(value), ())
            if (name := full_name(base)) in COPIED:
                data = rebuilt("copy", name, COPIED[name](value))
                return ("subclass", number, kind.__name__, data, ())
        data = equal_data(value)
        if data and type(data[0]) in (int, float, complex, str):
            return ("subclass", number, kind.__name__, data[0], ())
        operations = [name for name in OPERATIONS if hasattr(kind, name)]
        return ("handle", number, kind.__name__, operations, data)


def serve_answer() -> NoReturn:
    """The whole of the answer's process. It finds the socket where a report would go."""
    status = 1
    try:
        link = os.dup(REPORT)
        os.close(REPORT)
        sys.stdin.close()
        sys.stdout = sys.stderr = open(os.devnull, "w", errors="ignore")  # noqa: SIM115
        Callee().serve(link)
    except (EOFError, ConnectionError):
        status = 0
    finally:
        _exit(status)


class Handle:
    """An object that stays with the answer. It equals only the data that it named beforehand."""

    data: tuple[Any, ...] = ()

    def __eq__(self, other: object) -> Any:
        return self.data[0] == other if self.data else NotImplemented

    def __hash__(self) -> int:
        return hash(self.data[0]) if self.data else id(self)

    def __getattr__(self, name: str) -> Any:
        """Such as the `keys` of a mapping. It stays here, since its arguments may be expected."""
        return getattr(self.data[0], name) if self.data else object.__getattribute__(self, name)


def on_data(name: str) -> Callable[[Handle, Any], Any]:
    def method(handle: Handle, other: Any) -> Any:
        own = handle.data and getattr(handle.data[0], name, None)
        other = other.data[0] if isinstance(other, Handle) and other.data else other
        return own(other) if own else NotImplemented

    return method


for _name in "add sub and or xor radd rsub rand ror rxor lt le gt ge".split():  # noqa: SIM905
    setattr(Handle, f"__{_name}__", on_data(f"__{_name}__"))


class Caller:
    """The tests' end of the socket."""

    def __init__(self) -> None:
        self.numbers: dict[int, tuple[Any, int]] = {}  # of what stands here for an object there
        self.handles: dict[int, Handle] = {}
        self.classes: dict[Any, Any] = {}
        self.watched: list[Any] = []  # in step with the answer's
        self.is_strict = False
        self.seconds = self.reported_seconds = 0.0

    def load(self, plan: dict[str, Any], source: str, path: list[str]) -> dict[str, Any]:
        """Runs the answer, and gives those of its names that the tests use."""
        self.is_strict = plan["strict"]
        if hasattr(sys, "set_int_max_str_digits"):  # an answer could have lifted it for its tests
            sys.set_int_max_str_digits(0)
        told = {key: plan[key] for key in ("module", "preamble", "imports", "names")}
        told.update(source=source, folder=os.getcwd(), path=path)
        offers = self.ask("__call__", 0, told)
        if hasattr(builtins, entry := plan["entry"]) and entry not in offers:
            raise NameError(f"the code does not define {entry}")  # or the built-in would be judged
        found = [name for name in plan["names"] if name in offers]
        return {name: self.accept(name, name == plan["entry"], *offers[name]) for name in found}

    def accept(self, name: str, is_entry: bool, tag: str, offered: Any, *more: Any) -> Any:
        if tag == "module":
            if offered.partition(".")[0] not in (*LIBRARIES, "pytest", "unittest"):
                raise ImportError(f"the tests cannot take {offered} from the code")
            return import_module(offered)
        if tag == "exception":
            kind = self.exception_class(*offered)
            # An alias of `Exception` would let the tests catch their own failure.
            return likeness(name, kind) if issubclass(AssertionError, kind) else kind
        if tag == "value":
            self.note_live(isinstance(offered, MUTABLE))  # it may change later
            return offered
        is_class, homes = more
        if homes and homes[0] in LIBRARIES and not is_entry:
            return getattr(import_module(homes[0]), name)
        self.note_live(is_class)

        def function(*arguments: Any, **named: Any) -> Any:
            return self.ask("__call__", offered, *arguments, **named)

        function.__name__ = function.__qualname__ = name
        return self.standing_for(offered, function)

    def ask(self, operation: str, number: int, /, *arguments: Any, **named: Any) -> Any:
        started = process_time()
        packer = Packer(self.in_parts, [])
        packer.add((operation, number, arguments, tuple(named.items())))
        # Every container in them follows, so that the reply can say which have changed.
        packer.add(mutable := list(packer.mutable.values()))
        try:
            post(TO_ANSWER, packer.file.getvalue())
            data = collect(TO_ANSWER)
        except (EOFError, ConnectionError):
            _exit(0)  # the step then ends as the answer's process did
        try:
            self.watched += mutable
            unpacker = Unpacker(data, self.from_parts, self.watched)
            returned, result, changes = unpacker.load()
            for at, items in changes:
                refill(self.watched[at], items)
            given, forgotten = unpacker.load()
            self.watched = [*self.watched, *given][forgotten:]
            if not returned:
                description, result = result
                setattr(result, DESCRIPTION, json.loads(description))
        except Exception:
            give_up(b"G")
        self.seconds += process_time() - started
        if self.seconds > self.reported_seconds + 0.05:
            self.reported_seconds = self.seconds
            send(b"O", dumps(self.seconds, 2))
        if not returned:
            raise result
        return result

    def in_parts(self, value: Any) -> tuple[Any, ...]:
        if id(value) not in self.numbers:
            # Only what the tests have made may end the seal: an answer must have no way to.
            give_up(b"G" if getattr(type(value), "__module__", "") == ANSWERS else b"U")
        return ("object", self.numbers[id(value)][1])

    def from_parts(self, tag: str, number: int, *parts: Any) -> Any:
        if tag == "error":
            return self.standing_for(number, self.error(*parts))
        if tag == "subclass":
            return self.standing_for(number, self.subclassed(number, *parts))
        name, operations, data = parts
        self.note_live("__next__" not in operations)
        if number not in self.handles:
            methods = {one: self.method(one, number) for one in operations if one in OPERATIONS}
            self.handles[number] = self.standing_for(number, likeness(name, Handle, **methods)())
        self.handles[number].data = data
        return self.handles[number]

    def subclassed(self, number: int, name: str, value: Any, fields: Any) -> Any:
        """It compares and computes as its base does, whatever the answer's class would do."""
        self.note_live(True)
        methods = {one: self.method(one, number) for one in ("__str__", "__repr__")}
        methods["__missing__"] = self.method("__getitem__", number)
        if fields:
            base = collections.namedtuple("Fields", fields, rename=True)  # type: ignore[misc]
            return likeness(name, base, **methods)(*value)
        base_name = full_name(type(value))
        parts = COPIED[base_name](value) if base_name in COPIED else (value,)
        return likeness(name, type(value), **methods)(*parts)

    def error(self, lineage: Any, arguments: Any, text: str, attributes: Any) -> Any:
        kind = self.exception_class(*lineage)
        error = kind.__new__(kind, *arguments)
        if kind.__module__ == "builtins":
            with suppress(TypeError):
                error.__init__(*arguments)
        vars(error).update(attributes, _redraft_text=text)
        return error

    def exception_class(self, module: str, name: str, number: int, bases: Any) -> Any:
        """One of Python's or a library's, or else a likeness with the same ancestors."""
        if module.partition(".")[0] in ("builtins", *LIBRARIES):
            known = getattr(sys.modules.get(module), name, None)
            if isinstance(known, type) and issubclass(known, BaseException):
                return known
        if number not in self.classes:
            parents = tuple(self.exception_class(*base) for base in bases) or (Exception,)
            self.classes[number] = likeness(name, *parents, __str__=lambda one: one._redraft_text)
        return self.classes[number]

    def method(self, operation: str, number: int) -> Callable[..., Any]:
        return lambda _, /, *arguments, **named: self.ask(operation, number, *arguments, **named)

    def standing_for(self, number: int, value: Any) -> Any:
        self.numbers[id(value)] = (value, number)
        return value

    def note_live(self, is_live: bool) -> None:
        """On a reference, an object of its own shows that other answers may need theirs."""
        if is_live and self.is_strict:
            give_up(b"U")


def likeness(name: str, *bases: type, **methods: Any) -> Any:
    return type(name, bases, {"__module__": ANSWERS, **methods})


def give_up(kind: bytes) -> NoReturn:
    """No test can catch this."""
    send(kind, b"")
    _exit(0)


def described(error: BaseException) -> bytes:
    """With the answer's own frames, if it was raised in the answer's process."""
    here = json.loads(describe(error))
    there = vars(error).get(DESCRIPTION, {})
    return json.dumps(here | there | {"test_line": here["test_line"]}).encode()
