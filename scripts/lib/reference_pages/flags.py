"""The page of a program's commands and flags, from the --help that apps/cli/flags.cpp prints."""

import re
import subprocess
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reference_pages.markdown import SourceError, code, description, document, prose, table

# The notes that may follow a flag's description, by the column that shows each.
NOTES = {
    "Default": r"\(default: (.*?)(?:; turn off with =false)?\)",
    "Environment variable": r"\((\$.*?)\)",
    "Config key": r"\(config key: (.*?)\)",
}
INTRODUCTION = """\
Every command takes `--help`. A flag without a value also accepts `=true` and `=false`. The exit
status is 0 on success, 2 for bad usage or input, and 1 for any other failure."""


@dataclass
class Help:
    command: str
    summary: str
    usage: str
    # Maps each heading to its entries: a flag or a subcommand, and its description.
    sections: dict[str, dict[str, str]]
    examples: str


def parse_entries(lines: list[str]) -> dict[str, str]:
    """An entry is indented by two spaces, and its description by more."""
    entries = {}
    for entry in re.split(r"\n(?=  \S)", "\n".join(lines)):
        name, *rest = re.split(r"\s{2,}", entry.strip())
        entries[name] = " ".join(rest)
    entries.pop("-h,--help", None)
    return entries


def read_help(program: Path, command: str) -> Help:
    try:
        text = subprocess.check_output([program, *command.split()[1:], "--help"], text=True)
    except OSError as error:
        raise SourceError(f"{program}: {error.strerror}. Run scripts/build first.") from error
    body, _, examples = text.partition("\n\nExamples:\n")
    summary, usage, *groups = body.split("\n\n")
    sections = {}
    for group in groups:
        heading, *lines = group.splitlines()
        if entries := parse_entries(lines):
            sections[heading.removesuffix(":")] = entries
    return Help(command, summary, usage.removeprefix("Usage: "), sections, examples)


def lists_commands(heading: str) -> bool:
    return heading.endswith("commands")


def command_table(command: str, entries: dict[str, str]) -> str:
    rows = [
        [f"[`{name}`](#{command}-{name})", description(text, f"{command} {name}")]
        for name, text in entries.items()
    ]
    return table(["Command", "Description"], rows)


def flag_row(command: str, flag: str, text: str) -> dict[str, str]:
    row = {"Flag": code(flag.replace(",-", ", -"))}
    for column, pattern in NOTES.items():
        note = re.search(pattern, text)
        values = note[1].replace("$", "").split(", ") if note else []
        row[column] = ", ".join(map(code, values))
        text = re.sub(pattern, "", text)
    # The range of a number is added to the help automatically, so it is not a description.
    description(re.sub(r"From \d+ to \d+\.", "", text), f"{command} {flag}")
    return row | {"Description": prose(text)}


def flag_table(command: str, heading: str, entries: dict[str, str]) -> str:
    rows = [flag_row(command, flag, text) for flag, text in entries.items()]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    header = ["Argument" if heading == "Positionals" else heading, *columns[1:]]
    return table(header, ([row[column] for column in columns] for row in rows))


def blocks(own: Help, parent: Help | None) -> Iterator[str]:
    """Describes one command. Groups of flags that it shares with `parent` are only named."""
    yield prose(own.summary)
    yield f"```text\n{own.usage}\n```"
    shared = []
    for heading, entries in own.sections.items():
        if lists_commands(heading):
            yield f"**{heading}**"
            yield command_table(own.command, entries)
        elif parent and entries == parent.sections.get(heading):
            shared.append(heading.removesuffix(" options"))
        else:
            yield flag_table(own.command, heading, entries)
    if parent and shared:
        link = f"[`{parent.command}`](#{parent.command})"
        yield f"It also takes these groups of the options of {link}: {', '.join(shared)}."
    yield f"```sh\n{textwrap.dedent(own.examples)}```"


def page(program: Path, name: str) -> str:
    main = read_help(program, name)
    result = [INTRODUCTION, f"## {name}", *blocks(main, None)]
    for heading in filter(lists_commands, main.sections):
        for subcommand in main.sections[heading]:
            own = read_help(program, f"{name} {subcommand}")
            result += [f"## {own.command}", *blocks(own, main)]
    return document(f"The {name} command line", f"`{name} --help`", result)
