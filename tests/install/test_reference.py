"""The generated reference pages match the code, and scripts/reference notices when they do not."""

import os
import re
import shutil
import subprocess

import pytest

from reference_pages.markdown import SourceError
from reference_pages.metrics import Metric, read_metrics
from support.project import AGENT, KERF, ROOT

NEW_METRIC = "src/node/new.cpp"


def reference(root, *arguments, kerf=KERF):
    command = [root / "scripts/reference", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"KERF": str(kerf)}
    )


@pytest.fixture
def project(tmp_path):
    """A copy of the generator and of all that it reads and writes."""
    for folder in ("scripts", "deploy", "src", "docs/reference"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text() if path.exists() else "", count=1)
    assert count == 1
    path.write_text(text)


def edited_program(project, sed_script):
    """A `kerf` whose help has gone through sed."""
    program = project / "kerf"
    program.write_text(f"#!/bin/sh\n'{KERF}' \"$@\" | sed '{sed_script}'\n")
    program.chmod(0o755)
    (project / "kerf-agent").symlink_to(AGENT)
    return program


def test_the_pages_are_up_to_date():
    result = reference(ROOT, "--check")
    assert result.returncode == 0, result.stderr


def test_changed_sources_fail_the_check_until_the_pages_are_written_again(project):
    kerf = edited_program(project, "s/(default: 600)/(default: 601)/")
    edit(project / "deploy/chart/values.yaml", "replicas: 2", "replicas: 3")
    edit(project / "deploy/chart/crds/queue.yaml", "default: 1", "default: 2")
    edit(project / NEW_METRIC, "^", 'page.gauge("kerf_new", "A new one.", 1);')
    (project / "docs/reference/kerf-agent-cli.md").unlink()

    for _ in range(2):  # The first check must not have written anything.
        result = reference(project, "--check", kerf=kerf)
        assert result.returncode == 1
        stale = re.findall(r"([\w-]+)\.md is out of date", result.stderr)
        assert stale == ["kerf-cli", "kerf-agent-cli", "chart-values", "crds", "metrics"]
    assert reference(project, kerf=kerf).returncode == 0
    assert reference(project, "--check", kerf=kerf).returncode == 0


@pytest.mark.parametrize(
    "file, pattern, replacement, complaint",
    [
        ("deploy/chart/values.yaml", r"(  #.*\n)+(?=  tag:)", "", "image.tag has no description"),
        ("deploy/chart/values.yaml", r"  tag:.*\n", "", "image.tag must be in both"),
        (
            "deploy/chart/crds/queue.yaml",
            r"(?= {16}lend:)",
            " " * 16 + "extra: { type: string }\n",
            "queue.yaml: spec.extra has no description",
        ),
        (NEW_METRIC, "^", 'page.gauge("kerf_new", "", 1);', "kerf_new has no description"),
    ],
)
def test_an_undescribed_value_field_or_metric_fails(project, file, pattern, replacement, complaint):
    edit(project / file, pattern, replacement)
    result = reference(project, "--check")
    assert result.returncode == 1 and complaint in result.stderr


@pytest.mark.parametrize("notes", ["", "(default: 1)", "From 1 to 9. (default: 1)"])
def test_an_undescribed_flag_fails(project, notes):
    kerf = edited_program(project, rf"s/^Options:$/&\n  --new N    {notes}/")
    result = reference(project, "--check", kerf=kerf)
    assert result.returncode == 1 and "kerf --new N has no description" in result.stderr


def test_metrics_are_read_however_the_code_is_formatted():
    text = """
        // page.gauge("kerf_commented_out", "No.", 1);
        const Metrics::Labels labels = {{"pod", name(a, b)}};
        page
            ->counter(
                "kerf_a_total",  // A comment.
                "One, \\"two\\" "
                "(three).", f(1'000, ')'), std::move(labels));
    """
    assert list(read_metrics(text)) == [
        Metric("kerf_a_total", "counter", ["pod"], 'One, "two" (three).')
    ]


@pytest.mark.parametrize("call", ['name, "Help.", 1', '"kerf_a", "Help.", 1, make_labels()'])
def test_a_metric_that_cannot_be_read_is_not_left_out_silently(call):
    with pytest.raises(SourceError):
        list(read_metrics(f"page.gauge({call});"))


def test_the_page_has_every_metric_and_label_that_a_release_served():
    listed = set()
    for section in (ROOT / "docs/reference/metrics.md").read_text().split("\n## ")[1:]:
        part = section.split()[0].lower()
        for name, kind, labels in re.findall(r"^\| `(\w+)` \| (\w+) \|(.*?)\|", section, re.M):
            listed.add(f"{part} {name} {kind}")
            listed |= {f"{part} {name} {{{label}}}" for label in re.findall(r"\w+", labels)}
    served = {
        re.sub("=.*}", "}", line)
        for path in ROOT.glob("tests/release/*/surface/metrics.txt")
        for line in path.read_text().splitlines()
        if "{le=" not in line
    }
    assert served and served - listed == set()
