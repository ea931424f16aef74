import csv
import json
import os
import pty
import resource
import signal
import subprocess

import pytest

from support.cluster.objects import node, pod
from support.project import KERF, read_csv

PLACEMENTS = """pod,node,gpus
three-3070s,mixed,1|2|3
share-a,small,0
share-b,small,1
share-c,,
no-gpu,mixed,
"""


def test_placements_have_a_row_for_each_arrival(kerf, inputs, tmp_path):
    kerf("simulate", *inputs, "--placements", "out.csv")
    assert (tmp_path / "out.csv").read_text() == PLACEMENTS


def test_placements_and_the_result_can_share_one_redirection(inputs, tmp_path):
    with open(tmp_path / "both", "w") as both:
        command = [KERF, "simulate", *inputs, "--placements", "/dev/stdout"]
        subprocess.run(command, cwd=tmp_path, stdout=both, check=True)
    assert (tmp_path / "both").read_text().startswith(PLACEMENTS + "pods: 2 nodes")


def test_table_json_and_csv_agree(kerf, inputs):
    (run,) = json.loads(kerf("simulate", *inputs, "--output", "json").stdout)["runs"]
    (row,) = csv.DictReader(kerf("simulate", *inputs, "--output", "csv").stdout.splitlines())
    table = kerf("simulate", *inputs).stdout
    assert run["end"]["allocated_percent"] == float(row["allocated_percent"]) == 70
    assert run["first_refusal_load_percent"] == float(row["first_refusal_load_percent"]) == 80
    assert run["end"]["by_size"]["share"]["milli_gpu_refused"] == 600
    assert row["share_milli_gpu_refused"] == "600"
    assert ["kerf", "-", "70.00", "80.00"] in [line.split()[:4] for line in table.splitlines()]
    assert "Placed 4 of 5 pods. Refused: 0 full, 1 fragmented" in table


def test_curves_have_a_row_for_each_percent_of_load(kerf, inputs):
    output = kerf("simulate", *inputs, "--load", "1.3", "--curves", "/dev/stdout", "-o", "json")
    rows = csv.DictReader(output.stdout.splitlines()[:-1])
    assert [float(row["load_percent"]) for row in rows] == list(range(131))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_windows_file_reads_as_the_clean_one(kerf, inputs, tmp_path, encoding):
    for name in ("nodes.csv", "pods.csv"):
        text = "Kapazität\n" + (tmp_path / name).read_text().replace(",", ";")
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    kerf("simulate", *inputs, "--placements", "out.csv")
    assert (tmp_path / "out.csv").read_text() == PLACEMENTS


def test_manifests_and_csv_give_the_same_run(kerf, tmp_path):
    for form in ("csv", "yaml"):
        kerf("generate", "--nodes", 20, "--format", form)
        pods = (tmp_path / f"pods.{form}").read_text()
        kerf(
            "simulate", "--nodes", f"nodes.{form}", "--pods", "-", "--placements", form, input=pods
        )
    assert (tmp_path / "csv").read_text() == (tmp_path / "yaml").read_text()


def test_a_mix_changes_what_fgd_expects(kerf, tmp_path):
    header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
    (tmp_path / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\na,1,1,2,T4\n")
    (tmp_path / "pods.csv").write_text(header + "half,0,0,1,500\ntenth,0,0,1,100\n")
    for milli, gpu in ((500, 1), (1000, 0)):
        (tmp_path / "mix.csv").write_text(header + f"usual,0,0,1,{milli}\n")
        flags = "--nodes nodes.csv --pods pods.csv --mix mix.csv --placements out.csv"
        kerf("simulate", "--policy", "fgd", *flags.split())
        assert (tmp_path / "out.csv").read_text().endswith(f"tenth,a,{gpu}\n")


def test_bad_input_leaves_no_file_and_spoils_none(kerf, inputs, tmp_path):
    with open(tmp_path / "pods.csv", "a") as pods:
        pods.write("late,-1,1,0,0,\n")
    (tmp_path / "old.html").write_text("old")
    result = kerf("simulate", *inputs, "--placements", "new.csv", "--report", "old.html", status=2)
    assert result.stderr == 'kerf: pods.csv:7: cpu_milli is "-1", but it cannot be negative.\n'
    assert result.stdout == ""
    assert sorted(os.listdir(tmp_path)) == ["nodes.csv", "old.html", "pods.csv"]
    assert (tmp_path / "old.html").read_text() == "old"


def test_a_write_that_fails_halfway_leaves_no_file(kerf, inputs, tmp_path):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    outputs = ["--placements", "fits.csv", "--report", "large.html"]
    result = kerf("simulate", *inputs, *outputs, status=1, preexec_fn=allow_only_small_files)
    assert result.stderr == "kerf: large.html: cannot write: File too large.\n"
    assert sorted(os.listdir(tmp_path)) == ["nodes.csv", "pods.csv"]


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--policy first-fit", '"first-fit" is not one of kerf, fgd, best-fit'),
        ("--load 130", "1.3 means 130%"),
        ("--load nan", "takes a number above 0"),
        ("--seed -1", "is not a whole number"),
        ("--placements pods.csv", "already reads or writes that file"),
        ("--report nowhere/report.html", "cannot write in that folder"),
        ("--mix absent.csv", "absent.csv: cannot read: No such file"),
        ("--mix /dev/zero", "over the limit of 512 MiB"),
        ("--mix nodes.csv", "nodes.csv:1: the column name is missing"),
    ],
)
def test_bad_usage_is_status_2_with_the_cause(kerf, inputs, flags, cause):
    assert cause in kerf("simulate", *inputs, *flags.split(), status=2).stderr


def test_a_load_that_can_never_be_reached_is_refused(kerf, inputs, tmp_path):
    (tmp_path / "pods.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1,1,0,0")
    assert "asks for a GPU" in kerf("simulate", *inputs, "--load", 1, status=2).stderr


def test_a_model_that_no_node_has_is_warned_of(kerf, inputs, tmp_path):
    assert "warning" not in kerf("simulate", *inputs).stderr
    with open(tmp_path / "pods.csv", "a") as pods:
        pods.write("hopeful,1,1,1,1000,H100\n")
    result = kerf("simulate", *inputs)
    assert 'warning: pods.csv: no node has the model "H100", named by 1 pod.' in result.stderr
    assert "1 can never fit" in result.stdout


def test_a_name_is_never_a_spreadsheet_formula(kerf, inputs, tmp_path):
    with open(tmp_path / "pods.csv", "a") as pods:
        pods.write("=1+1,99000,1,0,0,\n")
    kerf("simulate", *inputs, "--placements", "out.csv")
    assert (tmp_path / "out.csv").read_text().endswith("\n'=1+1,,\n")


def test_the_progress_bar_is_for_terminals(kerf, inputs, tmp_path):
    assert "\r" not in kerf("simulate", *inputs).stderr
    screen, terminal = pty.openpty()
    subprocess.run([KERF, "simulate", *inputs], cwd=tmp_path, stderr=terminal, check=True)
    assert os.read(screen, 4096).startswith(b"\r[......")
    os.close(screen)
    os.close(terminal)


def test_constraints_and_dialects_count_as_they_do_live(kerf, tmp_path):
    nodes = [node("a", ["T4"]), node("b", ["T4"])]
    nodes[1]["metadata"]["labels"] = {"zone": "y"}
    hami = pod("hami", gpus=1, limits={"nvidia.com/gpumem": 9000}, nodeSelector={"zone": "y"})
    second = hami | {"metadata": {"name": "second"}}
    stored = pod("stored", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}])
    (tmp_path / "all.json").write_text(json.dumps([*nodes, hami, second, stored]))
    result = kerf(*"simulate --nodes all.json --pods all.json --placements out.csv".split())
    assert [row["node"] for row in read_csv(tmp_path / "out.csv")] == ["b", "", ""]
    assert 'No file has its PersistentVolumeClaim "default/c"' in result.stderr
