import json

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually
from support.cluster.objects import grants, node, pod
from support.cluster.parity_cases import made
from support.cluster.webhook_fixtures import admits_gpu_pods

HAMI = {"nvidia.com/gpu": 2, "nvidia.com/gpumem": 3000, "nvidia.com/gpucores": 30}
KOORDINATOR = {
    "koordinator.sh/gpu.shared": 2,
    "koordinator.sh/gpu-core": 100,
    "koordinator.sh/gpu-memory-ratio": 50,
}
VOLCANO = {"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory": 1024}
FGD = {
    "alibabacloud.com/gpu-milli": "460",
    "alibabacloud.com/gpu-count": "1",
    "alibabacloud.com/gpu-card-model": "A10",
}


def foreign(name, scheduler="default-scheduler", annotations=None, **rest):
    manifest = pod(name, schedulerName=scheduler, **rest)
    manifest["metadata"]["annotations"] = annotations
    return manifest


def test_pods_written_for_other_systems_get_what_they_meant(
    cluster, start_webhook, start_scheduler
):
    start_webhook()
    taint = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
    cluster.create(node("a", ["T4"] * 7 + ["A10"], taints=[taint]))
    start_scheduler()
    for manifest, expected in (
        (foreign("fgd", annotations=FGD), [(460, 7360)]),
        (foreign("hami", limits=HAMI), [(300, 3000)] * 2),
        (foreign("koordinator", "koord-scheduler", limits=KOORDINATOR), [(500, 4000)] * 2),
        (foreign("volcano", "volcano", limits=VOLCANO), [(1, 1024)]),
        (
            foreign(
                "kai",
                "kai-scheduler",
                {"gpu-fraction": "0.25"},
                labels={"kai.scheduler/queue": "q"},
            ),
            [(250, 4000)],
        ),
        (foreign("memory", limits={"kerf.dev/gpu-memory": 8192}), [(1, 8192)]),
        (foreign("whole", gpus=1), [(1000, 16000)]),
    ):
        name = manifest["metadata"]["name"]
        cluster.create(manifest)
        cluster.await_placement(name)
        given = grants(cluster.pod(name))
        assert [(one["milli"], one["memoryMiB"]) for one in given] == expected, name
        assert len({one["uuid"] for one in given}) == len(given)
    assert cluster.await_placement("fgd") == ("a", "7")
    assert (
        "nvidia.com/gpu"
        not in cluster.pod("hami")["spec"]["containers"][0]["resources"]["requests"]
    )


def test_it_explains_a_refusal_and_leaves_others_pods_alone(cluster, start_webhook):
    cluster.create(made("RuntimeClass", "nvidia", "node.k8s.io/v1") | {"handler": "nvidia"})
    webhook = start_webhook("webhook.runtimeClass=nvidia")

    def admitted(manifest):
        reply = json.loads(cluster.send("POST", f"{PODS}?dryRun=All", manifest)[1])
        return reply.get("spec") or reply["message"]

    assert "a share of one GPU is from 1 to 1000" in admitted(foreign("p", milli=1500))
    assert "is 0" in admitted(foreign("p", limits={"kerf.dev/gpu-milli": "0"}))
    assert "cannot have spec.nodeName" in admitted(foreign("p", milli=1, nodeName="a"))
    assert "Set it to kerf" in admitted(foreign("p", "another", milli=1))
    assert "Keep one" in admitted(foreign("p", gpus=1, milli=1))
    assert admitted(foreign("p", "volcano", gpus=1))["schedulerName"] == "volcano"

    in_a_gang = foreign("p", annotations={"kerf.dev/gang-size": "2"}, labels={"kerf.dev/gang": "g"})
    assert admitted(in_a_gang)["schedulerName"] == "kerf"

    with_sidecar = foreign("p", gpus=1)
    with_sidecar["spec"]["containers"].append({"name": "proxy", "image": "none"})
    spec = admitted(with_sidecar)
    assert spec["runtimeClassName"] == "nvidia"
    assert [one.get("env") for one in spec["containers"]] == [
        None,
        [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
    ]
    assert sum(one["key"] == "nvidia.com/gpu" for one in spec["tolerations"]) == 1

    webhook.kill()
    assert "failed calling webhook" in admitted(foreign("p", gpus=1))
    for its_business in (
        foreign("p", "another", milli=1),
        foreign("p", "volcano", limits=VOLCANO),
        foreign("p", "hami-scheduler", {"nvidia.com/use-gputype": "T4"}, gpus=1),
        foreign("p", "kai-scheduler", {"gpu-memory": "2000"}),
        foreign("p", annotations={"gpu-fraction": "0.25"}),
        foreign("p", annotations=FGD),
        foreign("p", limits={"nvidia.com/mig-1g.5gb": 1}),
    ):
        assert "failed calling webhook" in admitted(its_business)
    for other in (
        foreign("p"),
        foreign("p", limits={"nvidia.com/gpu": "0"}),
        foreign("p", limits={"nvidia.com/gpu.shared": 1}),
        foreign("p", annotations={"gpu-memory": "48Gi", "gpu-fraction": "half"}),
        foreign("p", "volcano", gpus=1),
        foreign("p", "another", limits=HAMI),
    ):
        assert admitted(other)["schedulerName"] == other["spec"]["schedulerName"]


def test_no_call_fails_while_its_certificates_rotate(cluster, start_webhook):
    webhook = start_webhook("webhook.extraArgs={--rotate-seconds=3}")
    first = webhook.log().count("with a new certificate")

    def has_outlived_the_first_three():
        assert admits_gpu_pods(cluster)
        return webhook.log().count("with a new certificate") >= first + 3

    eventually(has_outlived_the_first_three, "three rotations")
    assert admits_gpu_pods(cluster)
