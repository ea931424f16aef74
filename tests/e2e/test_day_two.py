import json
import subprocess

from local_cluster.control_plane import CHART, NODES, PODS
from local_cluster.emulated_nodes import play_the_kubelets
from local_cluster.processes import Daemon, eventually
from support.cluster.cluster_fixtures import running_cluster
from support.cluster.objects import node, placement, pod
from support.cluster.parity_cases import made, use_claim
from support.project import KERF, ROOT


def test_a_cordoned_gpu_takes_no_pod_until_it_is_uncordoned(cluster, start_scheduler, kerf):
    def run(*words, **options):
        return kerf(*words, "--kubeconfig", cluster.admin_config, **options)

    cluster.create(node("a", ["T4", "T4"]))
    assert "no GPU with the index or UUID" in run("cordon", "a", "7", status=2).stderr
    assert "not found" in run("cordon", "b", "0", status=2).stderr
    assert run("cordon", "a", "0").stdout == "a GPU-a-0 cordoned\n"
    cluster.create(pod("first", gpus=1), pod("second", milli=100))
    start_scheduler()
    assert cluster.await_placement("first") == ("a", "1")
    cluster.await_reason("second", "is full")
    run("uncordon", "a", "GPU-a-0")
    assert cluster.await_placement("second") == ("a", "0")
    assert (
        "kerf.dev/cordoned-gpus" not in cluster.call("GET", f"{NODES}/a")["metadata"]["annotations"]
    )


def test_a_drain_evicts_only_that_gpus_pods_and_honours_a_budget(
    cluster, start_scheduler, kerf, tmp_path
):
    cluster.create(
        node("a", ["T4", "T4"]), pod("guarded", gpus=1, labels={"app": "x"}), pod("other", gpus=1)
    )
    start_scheduler()
    assert cluster.await_placement("guarded") == ("a", "0")
    cluster.await_placement("other")
    play_the_kubelets(cluster)
    cluster.kubectl(*"create pdb budget --selector=app=x --min-available=1".split())
    drain = ["drain", "a", "0", "--kubeconfig", cluster.admin_config]
    assert "Give --force" in kerf(*drain, status=1).stderr

    draining = Daemon([KERF, *drain, "--force"], tmp_path / "drain.log")
    draining.await_log("waiting to evict default/guarded: HTTP 429")
    cluster.kubectl("delete", "pdb", "budget")
    eventually(
        lambda: play_the_kubelets(cluster) or draining.process.poll() is not None, "the drain"
    )
    assert draining.process.returncode == 0 and list(cluster.pods()) == ["other"]


def test_a_claim_that_waits_for_its_pod_is_bound_by_the_real_controller(cluster, start_scheduler):
    cluster.start_stock("kube-controller-manager", "--controllers=persistentvolume-binder")
    nodes = [node("a", ["T4"]), node("b", ["T4"])]
    nodes[1]["metadata"]["labels"] = {"disk": "here"}
    common = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}
    there = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "disk", "operator": "Exists"}]}]}
    volume = {
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/x"},
        "nodeAffinity": {"required": there},
    }
    late = {
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    user = pod("user", gpus=1)
    use_claim(user, "data")
    start_scheduler()
    cluster.create(
        *nodes,
        user,
        made("StorageClass", "local", "storage.k8s.io/v1") | late,
        made("PersistentVolume", "disk") | {"spec": common | volume},
        made("PersistentVolumeClaim", "data")
        | {"spec": common | {"resources": {"requests": {"storage": "1Gi"}}}},
    )
    assert cluster.await_placement("user") == ("b", "0")
    assert cluster.kubectl("get", "pvc/data", "-o=jsonpath={.spec.volumeName}") == "disk"


def test_a_quota_that_shares_would_slip_past_is_warned_of(cluster, start_scheduler):
    def warnings_of(*words):
        command = ["kubectl", "--kubeconfig", cluster.admin_config, "-n", "kube-public", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stderr

    assert "does not cover shares" in warnings_of(
        "create", "quota", "old", "--hard=requests.nvidia.com/gpu=1"
    )
    assert warnings_of("create", "-f", ROOT / "examples/quota.yaml") == ""
    scheduler = start_scheduler()
    scheduler.await_log('quota="old"')
    assert 'quota="gpus"' not in scheduler.log()

    cluster.start_stock("kube-controller-manager", "--controllers=resourcequota")
    path = PODS.replace("default", "kube-public") + "?dryRun=All"
    greedy = pod("p", milli=3000, limits={"kerf.dev/gpu-count": 3})
    eventually(
        lambda: b"exceeded quota: gpus" in cluster.send("POST", path, greedy)[1], "the quota"
    )


def test_running_pods_outlast_an_upgrade_a_rollback_and_an_uninstall():
    with running_cluster() as cluster:
        cluster.create(node("a", ["T4"] * 5))

        def schedule_one_more():
            """With what the Deployment would now run."""
            before = {name: placement(one) for name, one in cluster.pods().items()}
            scheduler = cluster.run(cluster.command_of("scheduler", KERF), "scheduler")
            cluster.create(pod(f"pod-{len(before)}", milli=600))
            assert cluster.await_placement(f"pod-{len(before)}") not in before.values()
            assert scheduler.stop() == 0
            assert before == {name: placement(cluster.pod(name)) for name in before}
            return json.loads(scheduler.log().splitlines()[1])["message"].split()[-1]

        usual = schedule_one_more()
        cluster.install_chart("webhook.enabled=false", "scheduler.policy=best-fit")
        assert schedule_one_more() == "best-fit"
        cluster.helm("rollback", "kerf")
        assert schedule_one_more() == usual
        cluster.helm("uninstall", "kerf")
        kinds = "clusterroles,validatingadmissionpolicies,mutatingwebhookconfigurations"
        assert "kerf" not in cluster.kubectl("get", kinds)

        cluster.kubectl("apply", "-f", CHART.parent / "kerf.yaml")
        cluster.kubectl(
            "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "kerf"
        )
        eventually(
            lambda: cluster.send("POST", f"{PODS}?dryRun=All", pod("p", milli=1))[0] == 201, "that"
        )
        assert schedule_one_more() == usual
