"""Checks that the commands, flags, scripts and chart values that a page names exist.

This is the only check of a block that is marked as not run.
"""

import functools
import re
import subprocess

import yaml

from docs.pages import blocks_of, line_at, name_of, prose_of
from docs.runner import SHELL_LANGUAGES, commands_of
from support.project import AGENT, KERF, ROOT

PROGRAMS = {"kerf": KERF, "kerf-agent": AGENT}
VALUES = yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text())

# One of Kerf's programs at the start of a command, and its arguments.
CALL = re.compile(r"(?:^|[|&;] *)(?:kubectl |\S*bin/)?(kerf-agent|kerf) ([^|&;#\n]*)", re.M)
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
# In prose, a chart value is a code span such as `agent.enforce` or `agent.enforce=off`.
SECTIONS = "|".join(key for key, value in VALUES.items() if isinstance(value, dict))
VALUE_IN_PROSE = re.compile(rf"`((?:{SECTIONS})\.(?!yaml)[\w.]+)[=`]")


@functools.cache
def output_of(program, *arguments):
    return subprocess.check_output([PROGRAMS[program], *arguments], text=True)


def is_chart_value(key):
    values = VALUES
    for name in key.split("."):
        if values == {}:  # A map that the user fills, such as a nodeSelector.
            return True
        if not isinstance(values, dict) or name not in values:
            return False
        values = values[name]
    return True


def unknown_in(script):
    script = script.replace("\\\n", " ")
    for program, arguments in CALL.findall(script):
        subcommand = re.findall(r"^[a-z][\w-]*", arguments)
        if not set(subcommand) <= set(output_of(program, "__complete").split()):
            yield f"the command {program} {subcommand[0]}"
            continue
        pages_of_help = output_of(program, *subcommand, "--help")
        if program == "kerf-agent":  # Its subcommands take its own flags too.
            pages_of_help += output_of(program, "--help")
        for flag in sorted(set(FLAG.findall(arguments)) - set(FLAG.findall(pages_of_help))):
            yield f"the flag {flag} of {' '.join([program, *subcommand])}"
    for settings in re.findall(r"--set[ =]['\"]?(\S+)", script):
        for key in re.findall(r"(?:^|,)([\w.]+)=", settings):
            if not is_chart_value(key):
                yield f"the chart value {key}"
    for path in re.findall(r"(?<![\w/])(?:scripts|deploy|examples)/[\w./-]+", script):
        if not (ROOT / path).exists():
            yield f"the file {path}"


def unknown_names(page):
    unknown = [
        (command.line, what)
        for block in blocks_of(page)
        if block.language in SHELL_LANGUAGES
        for command in commands_of(block)
        for what in unknown_in(command.script)
    ]
    prose = prose_of(page)
    for found in VALUE_IN_PROSE.finditer(prose):
        if not is_chart_value(found[1]):
            unknown.append((line_at(prose, found.start()), f"the chart value {found[1]}"))
    return [f"{name_of(page)}:{line}: {what} does not exist" for line, what in unknown]
