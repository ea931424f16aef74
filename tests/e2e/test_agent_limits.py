"""Which means the agent holds shares by, and its watchdog."""

import json
import os
from pathlib import Path

import pytest

from local_cluster.control_plane import NODES
from local_cluster.processes import eventually
from support.node.agent_bench import Bench
from support.node.agent_fixtures import THE_3070S, THE_3090, WORKSTATION
from support.node.drivers import debian_driver, mps_daemon
from support.node.kernel_files import KernelFiles
from support.cluster.objects import node, pod
from support.project import missing
from support.node.tenants import LIMIT, STRICT, UNPACED, share_file

A = THE_3070S[0]


@pytest.fixture
def bench(cluster, machine):
    return Bench(cluster, machine)


@pytest.fixture
def kernel(machine):
    files = KernelFiles(machine.folder)
    yield files
    files.stop()


def inventory(cluster):
    notes = cluster.call("GET", f"{NODES}/mine")["metadata"]["annotations"]
    return json.loads(notes["kerf.dev/inventory"])


def await_means(bench, means):
    eventually(lambda: inventory(bench.cluster).get("enforcement") == means, means)


def ending(cluster):
    return [name for name, one in cluster.pods().items() if "deletionTimestamp" in one["metadata"]]


def mounts(bench):
    return {one.container_path: one for one in bench.kubelet.last_grant.mounts}


def own_file(bench):
    (own,) = (one for path, one in mounts(bench).items() if path.startswith("/.kerf/shares/"))
    return Path(own.host_path)


def test_a_share_gets_the_library_and_a_file_that_lasts_as_long_as_it_does(bench, kerf):
    bench.run(pod("whole", gpus=1), main={THE_3090: 1000})
    assert mounts(bench) == {}
    bench.run(pod("p", milli=250), main={A: 250})
    given, file = mounts(bench), own_file(bench)
    assert [one.host_path for one in given.values() if not one.read_only] == [str(file)]
    library = Path(given["/etc/ld.so.preload"].host_path).read_text().strip()
    assert Path(given[library].host_path).read_bytes() == LIMIT.read_bytes()
    assert given[f"/.kerf/gpus/{A}"].host_path == str(file.parent)
    assert file.read_bytes() == share_file(A, 250, 2048, context_mib=256)
    await_means(bench, "library")
    top = kerf("top", "--kubeconfig", bench.cluster.admin_config, "--output", "json")
    assert [row["enforcement"] for row in json.loads(top.stdout)["nodes"]] == ["library"]

    os.truncate(file, 1 << 20)
    eventually(lambda: file.stat().st_size == 8352, "it to be cut back")
    file.unlink()
    bench.start_agent(gpu=3, flags="--borrow-time=false --context-mib 0")
    eventually(
        lambda: file.exists() and file.read_bytes() == share_file(A, 250, 2048, STRICT), "it"
    )
    bench.cluster.delete_pod("p")
    eventually(lambda: not file.exists(), "it to go")


def test_mps_is_used_while_its_daemon_answers_unless_the_operator_says_otherwise(bench):
    root = bench.machine.folder / "mps"
    flags = f"--mps-root {root} --driver-root {debian_driver()}"
    bench.start_agent(gpu=4, flags=f"{flags} --enforce mps")
    bench.agent.await_log("--enforce mps is not in force: no MPS control daemon has made")
    with mps_daemon(root / "shares"):
        for means, whole in (("library", 4), ("off", 3)):
            bench.start_agent(gpu=whole, flags=f"{flags} --enforce {means}")
            await_means(bench, means)
            variables = bench.run(pod(means, milli=100), main={A: 100})["main"]
            assert "CUDA_MPS_PIPE_DIRECTORY" not in variables
            assert bool(mounts(bench)) == (means == "library")

        bench.start_agent(gpu=3, flags=flags)
        await_means(bench, "mps")
        variables = bench.run(pod("p", milli=255), main={A: 255})["main"]
        assert variables["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"] == "0=2088M"
        assert variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] == "26"
        pipe = mounts(bench)[variables["CUDA_MPS_PIPE_DIRECTORY"]].host_path
        assert pipe == f"{root}/shares/pipe"
        assert own_file(bench).read_bytes() == share_file(A, 255, 2088, UNPACED, 256)

    assert (root / "shares/pipe/control").exists()
    await_means(bench, "library")
    paced = share_file(A, 255, 2088, context_mib=256)
    eventually(lambda: own_file(bench).read_bytes() == paced, "the library to take over")


def test_shares_divide_what_the_driver_does_not_reserve(bench):
    bench.machine.change_gpu(0, reservedMiB=376)
    bench.start_agent(gpu=4)
    gpu = eventually(
        lambda: "reservedMiB" in (one := inventory(bench.cluster)["gpus"][0]) and one, "it"
    )
    assert (gpu["memoryMiB"], gpu["reservedMiB"], gpu["model"]) == (24576, 376, "3090")
    variables = bench.run(pod("p", milli=250), main={THE_3090: 250})["main"]
    assert variables["KERF_GPU_MEMORY_MIB"] == "6050"
    rest = pod("rest", milli=1, limits={"kerf.dev/gpu-memory": 24200 - 6050 + 1})
    assert "no room" in bench.run(rest, main={THE_3090: 1})


def test_where_files_have_selinux_labels_those_for_containers_get_the_containers_type(bench):
    folder = bench.machine.folder / "labelled"
    folder.mkdir()
    try:
        os.setxattr(folder, "security.selinux", b"system_u:object_r:var_lib_t:s0")
    except OSError as error:
        missing(f"cannot label a file: {error}")
    bench.start_agent(gpu=4, flags=f"--limit-dir {folder}")
    bench.run(pod("p", milli=250), main={A: 250})
    labels = [os.getxattr(one.host_path, "security.selinux") for one in mounts(bench).values()]
    assert [one.split(b":")[2] for one in labels] == [b"container_file_t"] * 4


def test_the_driver_limits_each_container_and_is_given_up_if_it_refuses(bench, kernel):
    cluster, able = bench.cluster, [gpu | {"limitsMemory": True} for gpu in WORKSTATION]
    bench.machine.set_gpus(able)
    bench.run(pod("first", milli=250), main={A: 250})
    cgroup = kernel.run_pod(cluster, cluster.pod("first"))
    bench.start_agent(gpu=3, flags=kernel.flags)
    await_means(bench, "driver")
    limit = cgroup / f"{A}.max"
    eventually(lambda: limit.exists() and limit.read_text() == str(2048 << 20), "the limit")

    bench.machine.set_gpus(
        [gpu | {"unsupported": ["nvmlDeviceSetMemoryLimits_v1"]} for gpu in able]
    )
    bench.run(pod("second", milli=250), main={A: 250})
    assert "/etc/ld.so.preload" in mounts(bench)
    kernel.run_pod(cluster, cluster.pod("second"))
    await_means(bench, "library")


def test_the_watchdog_names_the_pod_that_is_over_and_evicts_only_if_told(
    bench, kernel, start_scheduler
):
    cluster = bench.cluster
    for pid, name in enumerate(("greedy", "modest"), start=1):
        bench.run(pod(name, milli=250), main={A: 250})
        kernel.run_pod(cluster, cluster.pod(name), pid=pid)
    kernel.write("proc/3/cgroup", (kernel.folder / "proc/1/cgroup").read_text())
    uses = [{"pid": pid, "memoryUsedMiB": mib} for pid, mib in ((1, 1500), (2, 2500), (3, 1500))]
    bench.machine.change_gpu(1, processes=uses)
    bench.start_agent(gpu=3, flags=kernel.flags)
    start_scheduler()

    def events(reason):
        path = f"/api/v1/namespaces/default/events?fieldSelector=reason={reason}"
        items = cluster.call("GET", path)["items"]
        return {(one["involvedObject"]["name"], one["message"]) for one in items}

    found = eventually(lambda: events("GpuShareExceeded"), "the event")
    assert found == {("greedy", f"It has 3000 MiB of {A}, but its share is 2048 MiB.")}
    assert "evict" not in inventory(cluster)
    bench.start_agent(gpu=3, flags=f"{kernel.flags} --watchdog evict")
    assert [name for name, _ in eventually(lambda: events("EvictedOverShare"), "it")] == ["greedy"]
    assert ending(cluster) == ["greedy"]


def test_an_inventory_cannot_have_other_pods_evicted(cluster, start_scheduler):
    cluster.create(node("mine", ["T4"] * 2), node("other", ["T4"]))
    cluster.create(pod("far", gpus=1, nodeName="other"), pod("plain", nodeName="mine"))
    cluster.create(pod("near", gpus=1, nodeName="mine"))
    uids = [cluster.pod(name)["metadata"]["uid"] for name in ("far", "plain", "near")]
    notes = {"kerf.dev/inventory": json.dumps(inventory(cluster) | {"evict": uids})}
    cluster.call("PATCH", f"{NODES}/mine", {"metadata": {"annotations": notes}})
    scheduler = start_scheduler()
    eventually(lambda: ending(cluster), "the one with GPUs there to go")
    assert scheduler.stop() == 0 and ending(cluster) == ["near"]
