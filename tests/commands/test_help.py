"""The help of every command is readable, and ends with examples that work."""

import json
import re
import shlex
import subprocess

import pytest

from local_cluster.emulated_nodes import with_agents_reports
from support.cluster.objects import node, pod
from support.project import AGENT, KERF, ROOT

PROGRAMS = {"kerf": KERF, "kerf-agent": AGENT}
# The examples of these commands need neither a cluster nor a GPU.
OFFLINE = ["generate", "simulate", "compare", "replay", "crds", "completion"]
# These commands can read a snapshot instead of a cluster.
READ_SNAPSHOTS = ["top", "explain", "what-if", "defrag", "snapshot"]


def run(words, folder=None):
    command = [PROGRAMS[words[0]], *words[1:]]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def help_of(command):
    result = run([*command.split(), "--help"])
    assert result.returncode == 0, result.stderr
    return result.stdout


def examples_of(command):
    """The words of each example, up to any pipe or redirection."""
    examples = []
    for example in help_of(command).partition("\nExamples:\n")[2].split("\n\n"):
        purpose, line = example.splitlines()
        assert purpose.startswith("  # ")
        examples.append(shlex.split(re.split(" [|>] ", line)[0]))
    return examples


def rejected_in(words):
    """Parses the arguments and returns the complaint. An unknown flag keeps the command from
    running, and is all that the program complains of if the other arguments are good."""
    result = run([*words, "--stop-here"])
    assert result.returncode == 2
    return "" if "argument was not expected: --stop-here." in result.stderr else result.stderr


@pytest.fixture(scope="module")
def commands():
    return [
        f"{program} {name}".strip()
        for program in PROGRAMS
        for name in ["", *run([program, "__complete"]).stdout.split()[:-1]]
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has the files, nodes and pods that the examples name."""
    path = tmp_path_factory.mktemp("examples")
    (path / "examples").symlink_to(ROOT / "examples")
    train = pod("train-0", gpus=1)
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "train"}
    train["metadata"] |= {
        "namespace": "research",
        "ownerReferences": [owner | {"controller": True}],
    }
    objects = with_agents_reports([node("node-1", ["T4"]), node("node-2", ["T4"]), train])
    for name in ("cluster.json", "live.json"):
        (path / name).write_text(json.dumps(objects))
    assert run("kerf generate --nodes 10 --out demo".split(), path).returncode == 0
    return path


def test_every_command_has_two_or_three_examples_of_itself(commands):
    assert {"kerf", "kerf what-if", "kerf-agent", "kerf-agent check"} < set(commands)
    for command in commands:
        examples = examples_of(command)
        assert len(examples) in (2, 3), command
        assert all(shlex.join(words + [""]).startswith(f"{command} ") for words in examples)


def test_every_example_is_accepted_by_its_command(commands):
    for command in commands:
        for words in examples_of(command):
            assert rejected_in([word for word in words if word != "--help"]) == "", words


@pytest.mark.parametrize("example", ["top --al", "top -o yaml", "drain a 0 --timeout-seconds 0"])
def test_an_example_with_a_wrong_flag_or_value_would_be_noticed(example):
    assert rejected_in(["kerf", *example.split()]) != ""


@pytest.mark.parametrize("name", OFFLINE)
def test_the_examples_that_need_no_cluster_run(name, folder, tmp_path):
    for words in examples_of(f"kerf {name}"):
        result = run(words, tmp_path if name == "generate" else folder)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", READ_SNAPSHOTS)
def test_the_examples_that_only_read_a_cluster_run_on_a_snapshot(name, folder):
    for words in examples_of(f"kerf {name}"):
        if "--apply" not in words:
            result = run(
                words if "--snapshot" in words else [*words, "--snapshot=live.json"], folder
            )
            assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["inspect", "check"])
def test_the_agents_examples_on_emulated_gpus_run(name, folder):
    (words,) = [words for words in examples_of(f"kerf-agent {name}") if "--emulate" in words]
    result = run(words, folder)
    assert result.returncode == 0, result.stdout + result.stderr


def test_descriptions_are_wrapped_and_long_lists_of_flags_are_grouped(commands):
    for command in commands:
        text = help_of(command).partition("\nExamples:\n")[0]
        # A flag's list of choices is one word, and cannot be wrapped.
        lines = [line for line in text.splitlines() if not re.fullmatch(r"  -\S+ \S+", line)]
        assert max(map(len, lines)) <= 100, command
        for group in text.split("\n\n"):
            assert len(re.findall(r"^  \S", group, re.M)) <= 12, group
