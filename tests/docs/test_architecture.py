"""The code has the shape that docs/architecture.md gives it."""

import graphlib
import re

import pytest

from support.shop import ROOT

SRC = ROOT / "src"
PUBLIC = ROOT / "include"
PAGE = (ROOT / "docs/architecture.md").read_text()
LAYERS = PAGE.partition("## Layers")[2].partition("\n## ")[0]
ROW_OF = {
    folder: row
    for row, cell in enumerate(re.findall(r"^\| (`.*?) \|", LAYERS, re.M))
    for folder in re.findall(r"`(\w+)/`", cell)
}
OUTSIDE_THE_LIBRARY = {"http", "console", "serve", "import", "cli"}


def included_by(file):
    """The project's own files that `file` includes, however it spells them."""
    names = re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', file.read_text(), re.M)
    places = (start / name for name in names for start in (file.parent, SRC, PUBLIC))
    return {place.resolve() for place in places if place.is_file()}


def code_in(folder):
    return [file for file in folder.rglob("*") if file.suffix in (".cpp", ".hpp", ".h")]


def may_include(folder, header):
    if header.is_relative_to(PUBLIC):
        return ROW_OF[folder] >= ROW_OF["capi"]
    other = header.relative_to(SRC).parts[0]
    if folder in OUTSIDE_THE_LIBRARY and other not in OUTSIDE_THE_LIBRARY:
        return False
    return other == folder or ROW_OF[other] < ROW_OF[folder]


def test_the_table_lists_every_folder():
    assert sorted(ROW_OF) == sorted(path.name for path in SRC.iterdir() if path.is_dir())


@pytest.mark.parametrize("folder", ROW_OF)
def test_includes_run_one_way(folder):
    includes = [(file, header) for file in code_in(SRC / folder) for header in included_by(file)]
    assert includes
    assert [(file, header) for file, header in includes if not may_include(folder, header)] == []


def test_public_headers_include_only_each_other():
    headers = set(code_in(PUBLIC))
    assert {header for file in headers for header in included_by(file)} < headers


def test_no_header_leads_back_to_itself():
    includes = {file: included_by(file) for file in code_in(SRC)}
    assert set(graphlib.TopologicalSorter(includes).static_order()) >= set(includes)


def test_the_files_that_the_page_names_exist():
    names = re.findall(r"`(\w+/\w+\.[ch]pp)`", PAGE)
    assert names
    assert [name for name in names if not (SRC / name).is_file()] == []


def test_each_file_that_the_page_names_is_there():
    named = re.findall(r"`(\w+/\w+\.[ch]pp)`", PAGE)
    assert named and [name for name in named if not (SRC / name).exists()] == []
