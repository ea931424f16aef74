"""tests/tools/snapshot/*_v1.* stand for what users have saved, and never change."""

import json
import re

import pytest

from support.cluster.objects import node, pod, running
from support.project import ROOT

SNAPSHOT = ROOT / "tests/tools/snapshot/snapshot_v1.json"
JOURNAL = ROOT / "tests/tools/snapshot/journal_v1.jsonl"


def test_version_1_is_read_whole(kerf):
    saved = json.loads(kerf("snapshot", "--snapshot", SNAPSHOT).stdout)
    stored = json.loads(SNAPSHOT.read_text())
    # Later releases may have more settings.
    assert saved.pop("settings").items() >= stored.pop("settings").items() and saved == stored
    answer = json.loads(kerf("journal", JOURNAL, "-o", "json").stdout)
    assert answer["decisions"] > 0 and answer["first_difference"] is None


def test_it_holds_no_command_variable_image_or_annotation(ask):
    one = running("x", "a", [0], note="hush-1")
    one["spec"]["containers"][0] |= {
        "image": "hush-2",
        "command": ["hush-3"],
        "args": ["hush-4"],
        "env": [{"name": "hush-5", "value": "hush-6"}],
    }
    one["spec"]["volumes"] = [{"name": "v", "secret": {"secretName": "hush-7"}}]
    text = json.dumps(ask([node("a", ["T4"]), one], "snapshot"))
    assert "GPU-a-0" in text and "hush" not in text


def test_with_names_replaced_it_tells_none_and_decides_alike(kerf):
    """Each name in that file has "acme" in it."""
    kerf("snapshot", "plain.json", "--snapshot", SNAPSHOT, "--replace-names")

    def outcome(snapshot):
        answer = kerf(
            "what-if", "--from-scratch", "--policy=fgd", "--snapshot", snapshot, "-o", "json"
        )
        answer = json.loads(answer.stdout)
        return answer["totals"], [(row["change"], row["gpus"]) for row in answer["pods"]]

    assert outcome("plain.json") == outcome(SNAPSHOT)
    text = kerf("snapshot", "--snapshot", "plain.json").stdout
    assert "Tesla T4" in text and not re.findall(r".{30}acme", text, re.IGNORECASE)


@pytest.mark.parametrize(
    "old, new, words",
    [
        ('"version":1', '"version":2', "s.json:1: version should be 1"),
        ('"each":1000', '"each":1500', "requests[0].gpu.each is 1500"),
        ('"request":0', '"request":7', "s.json:4: waiting[0].request is 7, but requests has no"),
        ('"cpu":64000', '"cpu":-1', "s.json:2: nodes[0].cpu"),
        ('"cpu":64000', '"cores":64', "nodes[0].cores is none of name, cpu"),
        ('"name":"b"', '"name":"a"', "s.json:3: nodes[1].name is also the name of another node"),
        ('"policy_name":"kerf"', '"policy_name":"x"', "is faulty"),
        ("]}\n", ",", "cannot read this JSON"),
    ],
)
def test_a_faulty_one_is_refused_with_the_place_and_cause(ask, kerf, tmp_path, old, new, words):
    ask([node("a", ["T4"]), node("b"), pod("p", gpus=1)], "top")
    text = kerf("snapshot", "--snapshot", "cluster.json").stdout
    (tmp_path / "s.json").write_text(text.replace(old, new))
    assert words in kerf("top", "--snapshot", "s.json", status=2).stderr


def test_a_journal_that_was_cut_off_or_changed(kerf, tmp_path):
    text = JOURNAL.read_text()
    (tmp_path / "cut").write_text(text[:-5])
    assert "cut off" in kerf("journal", "cut").stderr
    (tmp_path / "changed").write_text(text.replace('"deeds":[{', '"deeds":[{"kind":"evict"},{', 1))
    assert "recorded ones from line" in kerf("journal", "changed", status=1).stdout
    assert "not the start of a journal" in kerf("journal", SNAPSHOT, status=2).stderr
