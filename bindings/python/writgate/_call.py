"""Calling the ABI: ownership of handles, and statuses as exceptions."""

import os
import pathlib
from collections.abc import Callable, Iterator
from ctypes import c_void_p
from typing import Any, NoReturn, Self

from writgate import _json
from writgate._abi import ERRORS, NO, declare_gate_call, lib
from writgate.errors import InternalError, InvalidError

Path = str | os.PathLike[str]
_doc_json, _doc_free = lib.doc_json, lib.doc_free


class Handle(int):
    """A pointer that is freed with its last reference.

    A call holds one, so closing never cuts it short. It is an int, which ctypes passes fastest.
    """

    __slots__ = ()

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce_ex__(self, _: object) -> NoReturn:
        raise TypeError("a gate, a key or a request cannot be pickled")


def owned(pointer: c_void_p, free: Callable[[int], None]) -> Handle:
    handle = _Owned(pointer.value or 0)
    handle.free = free
    return handle


class _Owned(Handle):
    free: Callable[[int], None]

    def __del__(self) -> None:
        self.free(self)


class Closable:
    _handle: Handle | None = None

    def close(self) -> None:
        """Releases it, once the calls under way in other threads have returned."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Handle:
        handle = self._handle
        if handle is None:
            raise InvalidError(f"the {type(self).__name__.lower()} is closed")
        return handle


def sized(data: str | bytes) -> tuple[bytes, int]:
    # A lone surrogate crosses as invalid UTF-8, which the library refuses in its own words.
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    return data, len(data)


def sized_path(path: Path) -> tuple[bytes, int]:
    return sized(os.fsencode(path))


def raise_error(status: int, error: c_void_p) -> NoReturn:
    message = lib.error_message(error).decode(errors="replace")
    lib.error_free(error)
    raise ERRORS.get(status, InternalError)(message)


def make(function: Any, *arguments: Any) -> c_void_p:
    """Calls a function whose last two parameters are a new handle and an error."""
    handle, error = c_void_p(), c_void_p()
    status = function(*arguments, handle, error)
    if status > NO:
        raise_error(status, error)
    return handle


def take(doc: c_void_p) -> bytes:
    """Frees a document, and returns it as JSON."""
    text: bytes = _doc_json(doc, b"", None)
    _doc_free(doc)
    return text


def ask(function: Any, *arguments: Any) -> _json.Document:
    document: _json.Document = _json.decode(take(make(function, *arguments)))
    return document


def parse(json: bytes) -> Handle:
    return owned(make(lib.doc_parse, json, len(json)), lib.doc_free)


def inert(value: Any) -> str:
    """A value as JSON with control and invisible characters escaped: safe to show a person."""
    doc = parse(_json.encode(value))
    text: bytes = lib.doc_inert(doc, b"", None)
    return text.decode()


def options_in(**options: Any) -> tuple[bytes, int]:
    return sized(_json.options(**options))


def policy_in(file: Path, **options: Any) -> tuple[bytes, int, bytes, int]:
    """A policy file's text, then options that name the file for messages."""
    return *sized(pathlib.Path(file).read_bytes()), *options_in(file=file, **options)


class Asking(Closable):
    """Makes the calls that have the shape of WRITGATE_GATE_CALL."""

    def _answer(self, function: Any, **options: Any) -> bytes:
        return take(make(function, self._open(), *options_in(**options)))

    def _ask(self, function: Any, **options: Any) -> _json.Document:
        return ask(function, self._open(), *options_in(**options))

    def _pages(self, function: Any, **options: Any) -> Iterator[_json.Document]:
        while True:
            yield (page := self._ask(function, **options))
            if not page["more"]:
                return
            options.pop("from", None)
            options["from_"] = page["next"]


def gate_call(name: str, *positional: str, doc: str = "") -> Callable[..., _json.Document]:
    """Declares writgate_gate_NAME, and makes the method of an `Asking` class that calls it.

    Its options are keywords. Those in `positional` may also be given in that order.
    """
    declare_gate_call(name)

    def method(self: Asking, /, *values: Any, **options: Any) -> _json.Document:
        if len(values) > len(positional):
            raise TypeError(f"{name}() takes at most {len(positional)} positional arguments")
        named = dict(zip(positional, values, strict=False))
        return self._ask(getattr(lib, f"gate_{name}"), **named, **options)

    method.__name__, method.__doc__ = name, doc
    return method


class Pages(Iterator[_json.Document]):
    """The items of a paged answer. Once they are read, pass `next` as `from_` for only new ones."""

    def __init__(self, pages: Iterator[_json.Document], member: str) -> None:
        self.next: Any = None
        self._items = self._read(pages, member)

    def _read(self, pages: Iterator[_json.Document], member: str) -> Iterator[_json.Document]:
        for page in pages:
            yield from page[member]
            self.next = page["next"]

    def __next__(self) -> _json.Document:
        return next(self._items)
