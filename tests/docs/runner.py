"""Runs the blocks of a page from top to bottom, and compares what they print with the page.

The language of a block says what is done with it:

    console   Each line that starts with "$ " is a command. It must succeed, and print the lines
              below it. A command that only reads the cluster is repeated until it does.
    sh        The block must succeed, whatever it prints.
    yaml      If its first line is a comment such as "# job.yaml", it is saved under that name.

In shown output, a line "..." stands for any number of lines, and "..." within a line for any text
in that line. The amount of white space does not matter, and a long line may be wrapped.

An HTML comment just before a block changes how it is run:

    <!-- not run: REASON -->   It cannot run in the playground. Only its names are checked.
    <!-- fails -->             Its commands must end with an error.
    <!-- serves -->            Its commands run until they are stopped, at the end of the page.

Each command has a shell of its own, so a variable or a `cd` does not carry over to the next.
"""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from docs.pages import blocks_of, name_of

SHELL_LANGUAGES = ("console", "sh")
DATA_LANGUAGES = ("yaml", "json", "csv", "xml", "java", "promql")
NOT_RUN = re.compile(r"not run: \S+ \S.*")
ONLY_READS = re.compile(
    r"(kubectl (get|describe|kerf (top|jobs|explain|what-if|evaluate|doctor|defrag))|curl)"
    r" (?!.*--apply)",
    re.S,
)


@dataclass
class Command:
    line: int
    script: str
    shown: str | None  # None if the page does not show the output.
    marker: str


def commands_of(block):
    if block.language == "sh":
        return [Command(block.line + 1, block.text.strip(), None, block.marker)]
    commands = []
    for found in re.finditer(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.text, re.M):
        line = block.line + 1 + block.text.count("\n", 0, found.start())
        commands.append(Command(line, found[1], found[2], block.marker))
    return commands


def unchecked_blocks(page):
    """Describes each block that would neither be run nor say why not."""
    problems = []
    for block in blocks_of(page):
        where = f"{name_of(page)}:{block.line}"
        if block.marker not in ("", "fails", "serves") and not NOT_RUN.fullmatch(block.marker):
            problems.append(f"{where}: the marker is not 'fails', 'serves' or 'not run: REASON'")
        elif block.language not in SHELL_LANGUAGES + DATA_LANGUAGES:
            problems.append(f"{where}: the block would not be run; make it 'sh' or 'console'")
        elif block.language == "console" and not block.text.startswith("$ "):
            problems.append(f"{where}: a console block starts with '$ ' and a command")
    return problems


def matches(shown, printed):
    pattern = ""
    for line in filter(None, map(str.strip, shown.splitlines())):
        if line == "...":
            pattern += r"(?s:.*?)(?<!\S)"
        else:
            parts = " ".join(line.split()).split("...")
            pattern += ".*".join(map(re.escape, parts)) + r"\s"
    lines = (" ".join(line.split()) for line in printed.splitlines())
    return re.fullmatch(pattern, "".join(line + "\n" for line in lines if line)) is not None


class Runner:
    """Runs one page in `folder`. `seconds` is how long a command has to print what is shown."""

    def __init__(self, folder, environment=None, seconds=90):
        self.folder, self.environment, self.seconds = folder, environment, seconds

    def run(self, page):
        """Returns a report for each command that did not do what the page says."""
        reports, seconds_to_retry = [], self.seconds
        with contextlib.ExitStack() as self.cleanups:
            for command in self._commands(page):
                is_right, status, printed = self._run(command, seconds_to_retry)
                if not is_right:
                    reports.append(report_of(page, command, status, printed))
                    # The rest still runs, so that one run shows all that has to be corrected.
                    seconds_to_retry = min(self.seconds, 10)
        return reports

    def _commands(self, page):
        """Yields the commands to run, and saves each named file when its turn comes."""
        for block in blocks_of(page):
            if named := block.language == "yaml" and re.match(r"# ([\w-]+\.yaml)\n", block.text):
                (self.folder / named[1]).write_text(block.text)
            elif block.language in SHELL_LANGUAGES and not NOT_RUN.fullmatch(block.marker):
                yield from commands_of(block)

    def _run(self, command, seconds_to_retry):
        may_repeat = command.shown is not None and ONLY_READS.match(command.script + " ")
        deadline, pause = time.monotonic() + seconds_to_retry, 0.3
        while True:
            status, printed = self._run_once(command)
            if command.marker == "serves":
                ended_well = status is None
            else:
                ended_well = status is not None and (status != 0) == (command.marker == "fails")
            is_right = ended_well and (command.shown is None or matches(command.shown, printed))
            if is_right or not may_repeat or time.monotonic() > deadline:
                return is_right, status, printed
            time.sleep(pause)
            pause = min(1.5 * pause, 2)

    def _run_once(self, command):
        """Returns the exit status, or None if it still runs, and all that it has printed."""
        log = self.cleanups.enter_context(tempfile.NamedTemporaryFile())
        process = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", command.script],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        self.cleanups.callback(stop, process)
        printed = Path(log.name).read_text
        deadline = time.monotonic() + self.seconds
        while process.poll() is None and time.monotonic() < deadline:
            if command.marker == "serves" and matches(command.shown, printed()):
                break
            time.sleep(0.02)
        return process.poll(), printed()


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def report_of(page, command, status, printed):
    ending = "still running" if status is None else f"exit status {status}"
    shown = "" if command.shown is None else f"--- the page shows:\n{command.shown}"
    return (
        f"{name_of(page)}:{command.line}\n$ {command.script}\n"
        f"{shown}--- it printed ({ending}):\n{printed}"
    )
