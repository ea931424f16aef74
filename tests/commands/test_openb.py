import json
import subprocess
from collections import Counter

import pytest

from support.project import KERF, ROOT, read_csv


@pytest.mark.long
def test_every_policy_reproduces_its_published_means_on_every_list(openb):
    command = [ROOT / "bench/published", openb, "--kerf", KERF]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "204 of 204 means are within tolerance" in result.stdout, result.stdout + result.stderr


@pytest.mark.parametrize(
    "policy", ["kerf", "fgd", "best-fit", "dot-product", "gpu-packing", "gpu-clustering", "random"]
)
def test_the_placements_of_an_overloaded_trace_keep_every_limit(kerf, openb, tmp_path, policy):
    files = openb / "openb_node_list_all_node.csv", openb / "openb_pod_list_gpuspec33.csv"
    flags = f"--policy {policy} --shuffle --load 1.3 --placements out.csv".split()
    kerf("simulate", "--nodes", files[0], "--pods", files[1], *flags)
    nodes = {row["sn"]: row for row in read_csv(files[0])}
    pods = {row["name"]: row for row in read_csv(files[1])}

    used = Counter()
    placed = [row for row in read_csv(tmp_path / "out.csv") if row["node"]]
    assert len(placed) > 7000
    for row in placed:
        pod, node = pods[row["pod"]], nodes[row["node"]]
        gpus = {int(index) for index in row["gpus"].split("|") if index}
        assert len(gpus) == int(pod["num_gpu"])
        assert not pod["gpu_spec"] or node["model"] in pod["gpu_spec"].split("|")
        for resource in ("cpu_milli", "memory_mib"):
            used[row["node"], resource] += int(pod[resource])
            assert used[row["node"], resource] <= int(node[resource])
        for gpu in gpus:
            used[row["node"], gpu] += int(pod["gpu_milli"])
            assert gpu < int(node["gpu"]) and used[row["node"], gpu] <= 1000


def test_kerf_meets_its_targets_on_every_list(openb):
    subprocess.run([ROOT / "bench/headline", openb, "--kerf", KERF], check=True)


def test_the_ceilings_are_those_computed_elsewhere_or_tighter(kerf, openb):
    known = {f"openb_pod_list_{row['workload']}": row for row in read_csv(openb / "ceilings.csv")}
    flags = ["--nodes", openb / "openb_node_list_gpu_node.csv", "--load", "1", "-o", "json"]
    lists = [openb / f"{name}.csv" for name in known]
    result = json.loads(kerf("compare", *flags, "--policy", "kerf", "--pods", *lists).stdout)
    assert len(result["ceilings"]) == 17
    for ours, summary in zip(result["ceilings"], result["summaries"]):
        row, found = known[ours["workload"]], ours["at_100"]
        assert found["in_order_percent"] == pytest.approx(float(row["in_order"]), abs=0.01)
        assert (
            summary["allocated_percent"]["mean"]
            < found["oracle_percent"]
            < float(row["oracle"]) + 0.01
        )
