"""The pages lead to each other, and name only verbs and options that the command has."""

import functools
import re

import pytest

from support.shop import ROOT, writgate

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
each_page = pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *DOCS], ids=lambda page: page.name
)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https:)([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", README.read_text(), re.M)
    assert sorted(listed) == [page.name for page in DOCS]


@functools.cache
def help_of(*verb):
    return writgate(*verb, "--help").stdout


def commands_in(page):
    """The words of each `writgate` command, in a block for the shell or in a line of text."""
    blocks = [code for language, code in FENCED.findall(page.read_text()) if language in ("sh", "")]
    lines = [line for code in blocks for line in code.replace("\\\n", "").splitlines()]
    spans = [span.replace("\n", " ") for span in re.findall(r"`([^`]*)`", prose(page))]
    for line in lines + spans:
        for command in re.findall(r"(?:^ *|[|&] *|\$\()writgate (.*?)(?= [|&#>]| -- |$)", line):
            yield command.split()


@each_page
def test_commands_exist(page):
    for words in commands_in(page):
        verb = []
        while "Subcommands:" in help_of(*verb) and words and not words[0].startswith("-"):
            assert f"\n  {words[0]} " in help_of(*verb), (verb, words)
            verb.append(words.pop(0))
        for option in re.findall(r"--[a-z-]+", " ".join(words)):
            assert re.search(rf"^  (-h,)?{option} ", help_of(*verb), re.M), (verb, option)
