"""The commands take whole workloads, and answer for them."""

import json

from support.cluster.objects import node, pod, running
from support.cluster.operators import metadata_under, template

KUBEFLOW = "training.kubeflow.org"


def workload(version, kind, name, spec):
    metadata = {"name": name, "namespace": "default", "uid": name}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def pytorch_job(name, workers):
    roles = {"Master": {"template": template(1)}}
    roles["Worker"] = {"replicas": workers, "template": template(1)}
    return workload("kubeflow.org/v1", "PyTorchJob", name, {"pytorchReplicaSpecs": roles})


def starting(answer):
    return sorted(row["pod"].split("/")[1] for row in answer["pods"] if row["change"] == "starts")


def test_what_if_starts_a_workload_whole_or_not_at_all(ask):
    cluster = [node("a", ["T4"] * 3)]
    answer = ask(cluster, "what-if", "-f", pytorch_job("x", 1), "-f", pytorch_job("y", 1))
    assert starting(answer) == ["x-master-0", "x-worker-0"]
    assert starting(ask(cluster, "what-if", "-f", pytorch_job("x", 3))) == []


def test_what_if_starts_the_groups_of_a_leader_worker_set_that_fit(ask):
    spec = {"replicas": 3, "leaderWorkerTemplate": {"size": 2, "workerTemplate": template(1)}}
    made = workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "s", spec)
    names = starting(ask([node("a", ["T4"] * 5)], "what-if", "-f", made))
    assert names == ["s-0-leader-0", "s-0-worker-0", "s-1-leader-0", "s-1-worker-0"]


def test_what_if_says_which_objects_do_not_show_their_pods(ask):
    train = workload("trainer.kubeflow.org/v1alpha1", "TrainJob", "t", {})
    cliques = {"podgroups": [{"name": "decode", "minReplicas": 2}]}
    grove = workload("scheduler.grove.io/v1alpha1", "PodGang", "g", cliques)
    for made in (train, grove):
        assert "does not show" in ask([node("a", ["T4"])], "what-if", "-f", made, status=2)


def test_explain_answers_for_a_workload(ask):
    owner = pytorch_job("x", 2)
    cluster = [node("a", ["T4"] * 3), running("other", "a", [0]), owner]
    for name, role in (("x-m", "master"), ("x-w0", "worker"), ("x-w1", "worker")):
        cluster.append(pod(name, gpus=1))
        cluster[-1]["metadata"] |= metadata_under(owner, name, {f"{KUBEFLOW}/replica-type": role})
    for name in ("pytorchjob/x", "PyTorchJobs.kubeflow.org/x"):
        answer = ask(cluster, "explain", name)
        assert answer["summary"][0] == "The PyTorchJob default/x has 0 pods running and 3 waiting."
        roles = [(row["role"], row["waiting"]) for row in answer["roles"]]
        assert roles == [("master", 1), ("worker", 2)]
    assert 'No "pytorchjob" of that name' in ask(cluster, "explain", "pytorchjob/y", status=2)


def test_replay_runs_rival_workloads_in_turn(kerf, tmp_path):
    jobs = [pytorch_job(name, 1) for name in "xy"]
    for one in jobs:
        one["metadata"]["annotations"] = {"kerf.dev/run-time": "1h"}
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    (tmp_path / "nodes.json").write_text(json.dumps([node("a", ["T4"] * 3)]))
    result = kerf("replay", "--nodes=nodes.json", "--jobs=jobs.json", "-o", "json")
    (run,) = json.loads(result.stdout)["runs"]
    assert (run["seconds"], run["all"]["jobs"], run["all"]["mean_wait_seconds"]) == (7200, 2, 1800)


def test_pods_too_large_for_a_node_do_not_make_its_gpus_unusable(ask):
    cluster = [node("small", ["T4"]), *(node(f"large-{i}", ["A100"] * 8) for i in range(3))]
    cluster += [running(f"train-{i}", f"large-{i}", range(8)) for i in range(3)]
    cluster += [node("other", ["T4"]), running("notebook", "other", [0])]
    top = ask(cluster, "top")
    assert (top["free"], top["unusable"]) == (1, 0)
