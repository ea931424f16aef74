"""The agent gives each container what was chosen for it, under a stand-in kubelet."""

import pytest

from local_cluster.processes import eventually
from support.node.agent_bench import SHARES, Bench
from support.node.agent_fixtures import THE_3070S, THE_3090
from support.cluster.objects import pod

A, B, C = THE_3070S


@pytest.fixture
def bench(cluster, machine):
    return Bench(cluster, machine)


def sees(gpus, milli=None, mebibytes=None):
    share = {"KERF_GPU_MILLI": milli, "KERF_GPU_MEMORY_MIB": mebibytes} if milli else {}
    return {"NVIDIA_VISIBLE_DEVICES": gpus, **share}


def with_containers(name, resource, init, **containers):
    def listed(amounts):
        return [
            {"name": key, "image": "none", "resources": {"limits": {resource: str(amount)}}}
            for key, amount in amounts.items()
        ]

    return pod(name, initContainers=listed({"init": init}), containers=listed(containers))


def test_equal_shares_in_flight_each_get_their_own_gpu(bench):
    pods = {
        uuid: bench.bind(pod(f"pod-{i}", milli=250), main={uuid: 250})
        for i, uuid in enumerate(THE_3070S)
    }
    for uuid in (B, C, A):
        assert bench.kubelet.admit(pods[uuid]) == {"main": sees(uuid, "250", "2048")}
    two = pod("two", milli=200, limits={"kerf.dev/gpu-count": 2})
    assert bench.run(two, main={A: 100, THE_3090: 100}) == {
        "main": sees(f"{THE_3090},{A}", "100,100", "2457,819")
    }
    series = f'uuid="{B}",namespace="default",pod="pod-1",container="main"}} 0.25'
    eventually(lambda: series in bench.machine.get("/metrics")[1], "the metric")


def test_each_container_gets_its_own_and_an_init_containers_are_reused(bench):
    shares = with_containers("shares", SHARES, 600, a=600, b=300)
    assert bench.run(shares, init={THE_3090: 600}, a={THE_3090: 600}, b={THE_3090: 300}) == {
        "init": sees(THE_3090, "600", "14745"),
        "a": sees(THE_3090, "600", "14745"),
        "b": sees(THE_3090, "300", "7372"),
    }
    whole = with_containers("whole", "nvidia.com/gpu", 2, a=1, b=2)
    assert bench.run(whole, init={A: 1000, B: 1000}, a={A: 1000}, b={B: 1000, C: 1000}) == {
        "init": sees(f"{A},{B}"),
        "a": sees(A),
        "b": sees(f"{B},{C}"),
    }


def test_another_schedulers_pod_gets_no_shared_or_promised_gpu_and_is_reported(bench):
    bench.run(pod("share", milli=10), main={A: 10})
    promised = bench.bind(pod("promised", gpus=2), main={THE_3090: 1000, B: 1000})
    bench.await_whole(3)
    bench.cluster.create(pod("other", gpus=1, nodeName="mine", schedulerName="another"))
    other = bench.cluster.pod("other")
    assert bench.kubelet.admit(other) == {"main": sees(C)}
    assert bench.kubelet.admit(promised) == {"main": sees(f"{THE_3090},{B}")}
    eventually(lambda: bench.holders() == {other["metadata"]["uid"]: [C]}, "the report")
    assert "was just taken whole" in bench.run(pod("late", milli=10), main={C: 10})
    bench.cluster.delete_pod("share")
    bench.cluster.delete_pod("late")
    bench.await_whole(4)


def test_a_pod_whose_gpu_was_taken_first_gets_another_of_that_model_or_none(bench):
    for name, uuid in (("first", A), ("large", THE_3090)):
        bench.run(pod(name, gpus=1), main={uuid: 1000})
    assert bench.run(pod("second", gpus=1), main={A: 1000}) == {"main": sees(B)}
    eventually(lambda: [B] in (bench.holders() or {}).values(), "the report")
    assert "are not free" in bench.run(pod("third", gpus=1), main={THE_3090: 1000})


def test_a_forged_annotation_gains_nothing(bench):
    bench.run(pod("honest", milli=900), main={A: 900})
    assert "does not match" in bench.run(pod("more", milli=100), main={B: 1000})
    assert "does not match" in bench.run(pod("two", milli=100), main={B: 100, C: 100})
    assert "has no room" in bench.run(pod("crowding", milli=200), main={A: 200})
    hungry = pod("hungry", milli=1, limits={"kerf.dev/gpu-memory": 4096})
    assert "has no room" in bench.run(hungry, main={A: 1})
    assert "set schedulerName: kerf" in bench.run(pod("unchosen", milli=100))


def test_it_never_guesses_between_two_pods(bench):
    first, second = (
        bench.bind(pod(name, milli=100), main={A: 100}) for name in ("first", "second")
    )
    bench.kubelet.admitted["first"] = (first, {})
    assert "cannot tell which pod" in bench.kubelet.admit(second)


def test_a_shared_gpu_stays_closed_across_a_restart_without_the_api_server(bench):
    bench.run(pod("share", milli=10), main={A: 10})
    refused = bench.cluster.kubeconfig(bench.machine.folder / "refused", {"token": "expired"})
    bench.start_agent(gpu=3, config=refused)
    assert A not in bench.kubelet.plugins["gpu"].healthy()

    book = bench.machine.folder / "device-plugins/kerf/grants.json"
    book.write_text("{")
    bench.start_agent(gpu=3)
    assert len(list(book.parent.glob("grants.json.unreadable-*"))) == 1


def test_a_cordoned_gpu_is_closed_to_every_scheduler(bench, kerf):
    eventually(lambda: bench.holders() is not None, "the inventory")
    kerf("cordon", "mine", "1", "--kubeconfig", bench.cluster.admin_config)
    bench.await_whole(3)
    assert A not in bench.kubelet.plugins["gpu"].healthy()
