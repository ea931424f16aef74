"""The checks of the docs pass a page that is right, and fail one that is wrong."""

import os

import pytest

from docs.links import broken_links, reachable_from
from docs.names import unknown_names
from docs.runner import Runner, matches, unchecked_blocks


@pytest.fixture
def page(tmp_path):
    def write(text, name="page.md"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def block(text, language="console", marker=None):
    comment = f"<!-- {marker} -->\n" if marker else ""
    return f"{comment}```{language}\n{text}\n```\n\n"


@pytest.mark.parametrize(
    "shown, printed, is_match",
    [
        ("a  b\nc", "a b\n\n  c\n", True),
        ("one long\nline", "one long line\n", True),
        ("a ... d", "a b c d\n", True),
        ("...\nb\n...", "a\nb\nc\nd\n", True),
        ("...\nb\n...", "b\n", True),
        ("a ... d", "a b\nc d\n", False),
        ("a", "a\nb\n", False),
        ("...\n1 GPU", "11 GPU\n", False),
        ("1\n...", "12\n", False),
        ("a.c", "abc\n", False),
        ("", "a\n", False),
    ],
)
def test_only_dots_and_white_space_are_lenient(shown, printed, is_match):
    assert matches(shown, printed) == is_match


def test_a_right_page_passes(page, tmp_path):
    text = block("# a.yaml\nkey: 1", "yaml") + block("cp a.yaml b.yaml", "sh")
    text += "1. In a list:\n\n   ```console\n   $ tail -1 \\\n     b.yaml\n   key: 1\n   ```\n\n"
    text += block("$ echo no; false\nno", marker="fails")
    text += block("$ echo ready; sleep 600\nready", marker="serves")
    text += block("touch ran", "sh", marker="not run: it needs a GPU")
    assert unchecked_blocks(page(text)) == []
    assert Runner(tmp_path).run(page(text)) == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        block("$ echo a\nb"),
        block("$ echo a; false\na"),
        block("false\ntrue", "sh"),
        block("$ true", marker="fails"),
        block("$ echo starting\nready", marker="serves"),
        block("$ sleep 600"),
        "- In a list:\n\n  ```sh\n  false\n  ```\n",
    ],
)
def test_a_wrong_page_fails(text, page, tmp_path):
    assert len(Runner(tmp_path, seconds=0.5).run(page(text))) == 1


def test_each_failure_gives_its_line_and_the_real_output(page, tmp_path):
    first, second = Runner(tmp_path).run(page("# Title\n\n" + block("$ echo a\nb\n$ echo c\nd")))
    assert first.endswith(
        "page.md:4\n$ echo a\n--- the page shows:\nb\n--- it printed (exit status 0):\na\n"
    )
    assert "page.md:6\n" in second


def test_only_a_command_that_reads_is_repeated(page, tmp_path):
    kubectl = page("#!/bin/sh\necho >> $1.calls; wc -l < $1.calls\n", "kubectl")
    kubectl.chmod(0o755)
    runner = Runner(tmp_path, {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert runner.run(page(block("$ kubectl get pods\n2"))) == []
    assert len(runner.run(page(block("$ kubectl create pod\n2")))) == 1


@pytest.mark.parametrize(
    "text",
    [
        block("kerf top", "bash"),
        block("kerf top", ""),
        block("kerf top", "console"),
        block("kerf top", "sh", marker="not run"),
        block("kerf top", "sh", marker="not run:"),
        block("kerf top", "sh", marker="skip"),
    ],
)
def test_a_block_cannot_go_unrun_without_a_reason(text, page):
    assert len(unchecked_blocks(page(text))) == 1


@pytest.mark.parametrize(
    "right, wrong",
    [
        ("kubectl kerf top --all", "kubectl kerf top --nodes-needed"),
        ("build/bin/kerf doctor", "build/bin/kerf nurse"),
        ("kerf-agent check \\\n --gpu 1", "kerf-agent check \\\n --card 1"),
        (
            "helm upgrade --set platform=eks,agent.dra=true",
            "helm upgrade --set platform=,agent.x=1",
        ),
        ("scripts/image", "scripts/picture"),
    ],
)
def test_a_block_that_is_not_run_still_names_only_what_exists(right, wrong, page):
    assert unknown_names(page(block(right, "sh", "not run: it needs a cluster"))) == []
    assert len(unknown_names(page(block(wrong, "sh", "not run: it needs a cluster")))) == 1


def test_a_chart_value_in_prose_must_exist(page):
    (problem,) = unknown_names(page("Set `agent.enforce=off`\nor `agent.force=off`."))
    assert problem.endswith(":2: the chart value agent.force does not exist")


def test_a_link_needs_its_file_and_its_heading(page):
    page("# The `kerf` policy, again\n\n## Twice\n\n## Twice\n\n" + block("# Code", "sh"), "b.md")
    right = "# Top\n[a](b.md#the-kerf-policy-again) [b](b.md#twice-1) [c](#top) `[d](code.md)`\n"
    assert broken_links(page(right + "[e](https://example.org/none)\n")) == []
    for wrong in ("[a](c.md)", "![a](c.png)", "[a](b.md#code)", "[`a`](#none)", "[a]: c.md"):
        assert len(broken_links(page(wrong))) == 1, wrong


def test_a_page_that_nothing_links_to_is_not_reached(page):
    index, linked = page("[b](b.md)"), page("[back](page.md)", "b.md")
    page("[b](b.md)", "orphan.md")
    assert reachable_from(index) == {index, linked}
