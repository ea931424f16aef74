"""ResourceClaims in files: the simulator, replays, and the operator's questions."""

import csv
import json

import pytest

from support.cluster import claims
from support.cluster.claims import A100, NVIDIA_DRIVER, RTX_3070, T4, claim, claiming_pod, request
from support.cluster.objects import gang, job, pod, running
from support.project import ROOT

CLASS = claims.device_class(claims.KERF_DRIVER, claims.KERF_SELECTOR)
CLUSTER = [CLASS, *claims.kerf_node("a", [RTX_3070] * 3 + [T4])]
THREE = claims.claim_template("three", request(count=3, selectors=[claims.of_model("3070")]))


@pytest.fixture
def placements(kerf, tmp_path):
    def run(command, cluster, pods, *flags):
        for name, objects in (("cluster.json", cluster), ("pods.json", pods)):
            (tmp_path / name).write_text(json.dumps(objects))
        workload = "--pods" if command == "simulate" else "--jobs"
        files = ["--nodes", "cluster.json", workload, "pods.json", "--placements", "out.csv"]
        result = kerf(command, *files, "--output", "json", *flags)
        with open(tmp_path / "out.csv") as rows:
            return list(csv.DictReader(rows)), result

    return run


def gpus(rows):
    return [row["gpus"] for row in rows]


def test_simulate_puts_claims_and_other_requests_on_one_account(placements):
    pods = [THREE, claiming_pod("p", templates=["three"]), pod("q", milli=500), pod("r", gpus=1)]
    rows, _ = placements("simulate", CLUSTER, pods)
    assert gpus(rows) == ["0|1|2", "3", ""]


def test_each_drawn_copy_of_a_pod_has_a_claim_of_its_own(placements):
    rows, _ = placements(
        "simulate", CLUSTER, [claim("c", request()), claiming_pod("p", "c")], "--load", "1.25"
    )
    assert sorted(gpus(rows)) == ["", "0", "1", "2", "3"]


def test_gpus_that_only_nvidias_driver_lists_are_simulated(placements):
    devices = [claims.nvidia_gpu("n", index, A100) for index in range(2)]
    cluster = [claims.plain_node("n"), claims.resource_slice(NVIDIA_DRIVER, "n", devices)]
    cluster.append(claims.device_class(NVIDIA_DRIVER, f"device.driver == '{NVIDIA_DRIVER}'"))
    pods = [claims.claim_template("one", request(of=NVIDIA_DRIVER))]
    pods += [claiming_pod(name, templates=["one"]) for name in "pqr"]
    assert gpus(placements("simulate", cluster, pods)[0]) == ["0", "1", ""]


def test_a_claim_that_the_files_lack_is_warned_of(placements):
    rows, result = placements("simulate", CLUSTER, [claiming_pod("p", "lost"), pod("q", gpus=1)])
    assert [row["node"] for row in rows] == ["", "a"]
    assert 'There is no ResourceClaim "default/lost"' in result.stderr


def test_in_a_replay_a_claims_gpus_come_free_when_its_pod_ends(placements):
    pods = [claiming_pod(name, templates=["three"]) for name in "pq"]
    for one in pods:
        one["metadata"]["annotations"] = {"kerf.dev/run-time": "100s"}
    rows, _ = placements("replay", CLUSTER, [THREE, *pods])
    assert [(row["gpus"], float(row["start"])) for row in rows] == [("0|1|2", 0), ("0|1|2", 100)]


def test_explain_names_the_pod_whose_end_frees_a_claims_gpu(ask):
    wanted = claim("c", THREE["spec"]["spec"]["devices"]["requests"][0])
    cluster = [*CLUSTER, running("x", "a", [1]), wanted, claiming_pod("p", "c")]
    remedies = [row["remedy"] for row in ask(cluster, "explain", "p")["remedies"]]
    assert {"Wait for the end of default/x.", "Add a node like a."} <= set(remedies)


def test_what_if_makes_claims_from_templates_and_slices_for_new_nodes(ask):
    member = gang("train", 2) | {"spec": claiming_pod("", templates=["three"])["spec"]}
    submit = ["what-if", "-f", [THREE, job("train", 2, member)]]
    assert {row["change"] for row in ask(CLUSTER, *submit)["pods"]} == {"waits"}
    answer = ask(CLUSTER, *submit, "--add-nodes", "a")
    assert sorted(row["node"] for row in answer["pods"]) == ["a", "new-a-1"]


def test_the_example_runs(ask):
    cluster = [*CLUSTER, *claims.kerf_node("b", [A100] * 2)]
    answer = ask(cluster, "what-if", "-f", str(ROOT / "examples/claims.yaml"))
    nodes = {row["pod"].split("/")[1]: row["node"] for row in answer["pods"]}
    assert nodes == {"trainer": "b", "encoder": "a", "decoder": "a"}


@pytest.mark.parametrize("flags", [[], ["--replace-names"]])
def test_a_snapshot_keeps_devices_and_allocations(kerf, tmp_path, flags):
    held = claim("secret-claim", request())
    result = {"request": "gpu", "driver": claims.KERF_DRIVER, "pool": "secret", "device": "gpu-1"}
    allocation = {"devices": {"results": [result]}, "nodeSelector": claims.only_node("secret")}
    cluster = [CLASS, *claims.kerf_node("secret", [T4] * 3), held]
    named = "device.attributes['gpu.kerf.dev'].uuid in ['GPU-secret-0', \"GPU-secret-2\"]"
    held["status"] = {"allocation": allocation}
    cluster += [claiming_pod("secret-pod", "secret-claim", nodeName="secret")]
    cluster += [claim("more", request(count=2, selectors=[named])), claiming_pod("next", "more")]
    (tmp_path / "cluster.json").write_text(json.dumps(cluster))
    kerf("snapshot", "saved.json", "--snapshot", "cluster.json", *flags)
    assert ("secret" in (tmp_path / "saved.json").read_text()) == (not flags)
    answer = kerf("what-if", "--snapshot", "saved.json", "--policy", "fgd", "--output", "json")
    totals = {row["figure"]: row["after"] for row in json.loads(answer.stdout)["totals"]}
    assert (totals["allocated"], totals["waiting pods"]) == (3, 0)
