import ctypes
import re

from abi.header import ROOT, constants, functions
from writgate import _abi

# Python has JSON of its own, so it reads a document whole and never builds one.
NOT_NEEDED = {"doc_text", "doc_count", "doc_name", "doc_set_text", "doc_set_json"}
# They are for a host that signs in its callers' name, as `serve` does.
NOT_NEEDED |= {"gate_bookmark_set", "gate_bookmark_find", "gate_bookmark_end"}
TYPES = {
    "void": None,
    "void*": ctypes.c_void_p,
    "char*": ctypes.c_char_p,
    "size_t": ctypes.c_size_t,
    "size_t*": ctypes.POINTER(ctypes.c_size_t),
    "int32_t": ctypes.c_int32,
    "writgate_status": ctypes.c_int32,
    "writgate_progress": _abi.Progress,
}


def as_ctypes(declared):
    name = declared.removeprefix("const ")
    if handle := re.fullmatch(r"writgate_\w+(\*+)", name):
        return {"*": _abi.HANDLE, "**": _abi.OUT}[handle[1]]
    return TYPES[name]


def in_the_header():
    return {
        name.removeprefix("writgate_"): (
            as_ctypes(result),
            *(as_ctypes(p.rsplit(" ", 1)[0]) for p in parameters if p != "void"),
        )
        for name, (result, parameters) in functions().items()
    }


def test_every_function_of_the_header_is_declared():
    missing = sorted(in_the_header().keys() - _abi.DECLARED.keys() - NOT_NEEDED)
    assert not missing, f"bindings/python/writgate/_abi.py lacks: {' '.join(missing)}"


def test_every_declaration_has_the_headers_types():
    header = in_the_header()
    assert [name for name, types in _abi.DECLARED.items() if header.get(name) != types] == []


def test_every_declaration_is_called_by_the_package():
    code = "".join(file.read_text() for file in (ROOT / "bindings/python").rglob("*.py"))
    called = set(re.findall(r"\b_?lib\.(\w+)", code))
    called |= {f"gate_{name}" for name in re.findall(r'= gate_call\(\s*"(\w+)"', code)}
    assert not called ^ _abi.DECLARED.keys(), "these lack a method, or a declaration"


def test_every_number_is_the_headers():
    numbers = {name.removeprefix("WRITGATE_"): value for name, value in constants().items()}
    for name in ("OK", "NO", "DONE", "FAILED"):
        assert getattr(_abi, name) == numbers.pop(name)
    renamed = {"KEY": "Signing", "MEMORY": "OutOfMemory"}
    assert {status: error.__name__ for status, error in _abi.ERRORS.items()} == {
        status: renamed.get(name, name.title().replace("_", "")) + "Error"
        for name, status in numbers.items()
    }
