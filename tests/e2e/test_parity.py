"""Kerf and the real kube-scheduler, on the same random cases."""

import json
import os
from collections import Counter

import pytest

from local_cluster.processes import eventually
from support.cluster.cluster_fixtures import running_cluster
from support.cluster.objects import why_waiting
from support.cluster.parity_cases import Case, made
from support.project import KERF

FIRST = int(os.environ.get("KERF_FIRST_CASE", 0))
PROBES = "/api/v1/pods?labelSelector=probe"
CLAIMS = "/api/v1/persistentvolumeclaims"


def path_of(one, resource):
    return f"/api/v1/namespaces/{one['metadata']['namespace']}/{resource}/{one['metadata']['name']}"


def create_residents(cluster, pods):
    fates = [pod.pop("fate") for pod in pods]
    cluster.create_at_once(pods)
    for pod, fate in zip(pods, fates):
        path = path_of(pod, "pods")
        if fate == "terminating":
            cluster.call("DELETE", path)
        elif fate == "finished":
            cluster.call("PATCH", f"{path}/status", {"status": {"phase": "Succeeded"}})
        elif fate == "resizing":
            held = {"name": "main", "resources": {"requests": {"cpu": "5"}}}
            cluster.call("PATCH", f"{path}/status", {"status": {"containerStatuses": [held]}})


def play_the_volume_controllers(cluster):
    """Binds each claim to the volume reserved for it, or to a new one if a node is selected."""
    volumes = cluster.call("GET", "/api/v1/persistentvolumes")["items"]
    reserved = {
        one["spec"].get("claimRef", {}).get("uid"): one["metadata"]["name"] for one in volumes
    }
    for claim in cluster.call("GET", CLAIMS)["items"]:
        metadata = claim["metadata"]
        if "volumeName" in claim["spec"]:
            continue
        volume = reserved.get(metadata["uid"])
        if not volume and "volume.kubernetes.io/selected-node" in metadata.get("annotations", {}):
            volume = metadata["uid"]
            spec = {
                "capacity": {"storage": "9Gi"},
                "accessModes": ["ReadWriteOnce"],
                "hostPath": {"path": "/x"},
            }
            cluster.create(made("PersistentVolume", volume) | {"spec": spec})
        if volume:
            annotations = {"pv.kubernetes.io/bind-completed": "yes"}
            patch = {"metadata": {"annotations": annotations}, "spec": {"volumeName": volume}}
            cluster.call("PATCH", path_of(claim, "persistentvolumeclaims"), patch)


def play_round(cluster, probes):
    """Each case's node, or why its pod waits. The pods are gone again afterwards."""
    cluster.create_at_once(probes)

    def all_decided():
        play_the_volume_controllers(cluster)
        pods = cluster.call("GET", PROBES)["items"]
        return all(pod["status"].get("conditions") for pod in pods) and pods

    pods = eventually(all_decided, "a decision on every pod", 300, every=1)
    for pod in pods:
        cluster.call("DELETE", path_of(pod, "pods") + "?gracePeriodSeconds=0")
    return {
        pod["metadata"]["namespace"]: (pod["spec"].get("nodeName"), why_waiting(pod))
        for pod in pods
    }


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    cases = [Case(number) for number in range(FIRST, FIRST + 500)]
    with running_cluster() as cluster:
        heavy = made("RuntimeClass", "heavy", "node.k8s.io/v1")
        cluster.create(heavy | {"handler": "runc", "overhead": {"podFixed": {"cpu": "2"}}})
        cluster.create_at_once(one for case in cases for one in case.namespaces)
        cluster.create_at_once(one for case in cases for one in case.objects)
        for volume in cluster.call("GET", "/api/v1/persistentvolumes")["items"]:
            if "claimRef" not in volume["spec"]:
                path = f"/api/v1/persistentvolumes/{volume['metadata']['name']}/status"
                cluster.call("PATCH", path, {"status": {"phase": "Available"}})
        create_residents(cluster, [one for case in cases for one in case.residents])
        cluster.run(cluster.command_of("scheduler", KERF), "kerf")
        cluster.start_stock("kube-scheduler")

        results = {
            name: play_round(cluster, [case.probe(name) for case in cases])
            for name in ("kerf", "stock")
        }
        for name, other in (("kerf-there", "stock"), ("stock-there", "kerf")):
            nodes = {case: results[other][case.name][0] for case in cases}
            results[name] = play_round(
                cluster, [case.probe(name, node) for case, node in nodes.items() if node]
            )
    return cases, results


def test_both_agree_on_whether_a_pod_can_be_placed(outcomes):
    cases, results = outcomes
    pairs = {case.name: (results["kerf"][case.name], results["stock"][case.name]) for case in cases}
    differing = {name: pair for name, pair in pairs.items() if bool(pair[0][0]) != bool(pair[1][0])}
    assert not differing, json.dumps(differing, indent=1)


def test_each_finds_the_others_node_acceptable(outcomes):
    _, results = outcomes
    for name, other in (("kerf-there", "stock"), ("stock-there", "kerf")):
        assert results[name] == {case: one for case, one in results[other].items() if one[0]}


def test_the_cases_try_every_constraint_both_ways(outcomes):
    cases, results = outcomes
    placed = Counter(kind for case in cases if results["kerf"][case.name][0] for kind in case.kinds)
    assert set(placed) == set().union(*(case.kinds for case in cases)) - {"missing claim"}
    assert 150 < sum(1 for node, _ in results["kerf"].values() if node) < 350
    said = " ".join(why for _, why in results["kerf"].values())
    obstacles = """selector or affinity, such GPUs, of free GPU, of CPU, of memory, limit of pods,
        of hugepages-2Mi, of ephemeral-storage, of example.com/widget, host port, disk in use,
        reach its volume, no volume available, attached volumes, topology spread, its pod affinity,
        its pod anti-affinity, anti-affinity of existing pods, ReadWriteOncePod, does not exist"""
    assert [words for words in map(str.strip, obstacles.split(",")) if words not in said] == []
