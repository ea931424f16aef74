"""Finds the project's Markdown pages, and splits one into its prose and its fenced blocks."""

import os
import re
import textwrap
from dataclasses import dataclass

from support.project import ROOT

INDEX = ROOT / "docs/README.md"
# The pages whose commands are run.
RUNNABLE = [ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/guides/*/*.md"))]

FENCED_BLOCK = re.compile(
    r"(?:^ *<!--(?P<marker>(?:(?!-->).)*)-->\s*?)?"
    r"^ *(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<text>.*?)^ *(?P=fence) *$",
    re.M | re.S,
)


@dataclass
class Block:
    line: int  # The number of the line that opens the fence.
    language: str
    marker: str  # The text of the HTML comment just before the block, if there is one.
    text: str


def all_pages(root=ROOT):
    pages = []
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in ("build", "node_modules", "shared") and not name.startswith(".")
        ]
        pages += [root / folder / name for name in files if name.endswith(".md")]
    return sorted(pages)


def name_of(page):
    return os.path.relpath(page, ROOT)


def line_at(text, position):
    return text.count("\n", 0, position) + 1


def blocks_of(page):
    text = page.read_text()
    return [
        Block(
            line_at(text, found.start("fence")),
            found["language"].strip(),
            " ".join((found["marker"] or "").split()),
            textwrap.dedent(found["text"]),
        )
        for found in FENCED_BLOCK.finditer(text)
    ]


def prose_of(page):
    """The page with its fenced blocks blanked out, so that lines keep their numbers."""
    return FENCED_BLOCK.sub(lambda found: "\n" * found[0].count("\n"), page.read_text())
