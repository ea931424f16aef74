"""`kerf accounting` on a real Prometheus that scrapes two replicas of the scheduler."""

import csv
import json
import time

import pytest

from local_cluster.processes import eventually, free_port
from support.cluster.objects import node, node_usage, pod, queue, reservation, seconds_of
from support.cluster.prometheus import Prometheus

# The output has three decimals of a GPU-hour, so the pods have many GPUs.
ROUNDING = 0.0005


def test_totals_follow_the_pods_lifetimes_across_a_change_of_leader(
    cluster, teams, start_scheduler, kerf, tmp_path
):
    def start_of(name):
        cluster.await_placement(name)
        conditions = cluster.pod(name)["status"]["conditions"]
        return seconds_of(
            next(one for one in conditions if one["type"] == "PodScheduled")["lastTransitionTime"]
        )

    def end(name):
        before = time.time()
        cluster.delete_pod(name)
        return before

    def report(*flags):
        output = kerf(
            "accounting", "--prometheus", prometheus.url, "--from=-1h", "-o", "json", *flags
        )
        return json.loads(output.stdout)["accounts"]

    teams.to_delete.append("/apis/kerf.dev/v1alpha1/nodeusages")
    teams.create_priority("urgent", 10)
    in_a = {"kerf.dev/queue": "a"}
    cluster.create(node("m", ["T4"] * 16), node("n", ["A10"]), queue("a"))
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    leader = start_scheduler("--accounting", "--lease-seconds=4", f"--listen={addresses[0]}")
    leader.await_log("leading")
    start_scheduler("--accounting", "--lease-seconds=4", f"--listen={addresses[1]}")
    with Prometheus(addresses, tmp_path) as prometheus:
        cluster.create(pod("whole", gpus=16, labels=in_a), pod("share", milli=900, models="A10"))
        starts = {name: start_of(name) for name in ("whole", "share")}
        gpu = {"observedSeconds": 600, "recentMilli": 4000}
        cluster.create(
            node_usage("m", pods=[{"uid": cluster.pod("whole")["metadata"]["uid"], "gpu": gpu}])
        )
        eventually(
            lambda: len(prometheus.query("kerf_allocation_busy_gpus")) == 2,
            "both replicas' records",
            60,
        )
        leader.kill()
        ends = {"share": end("share")}
        cluster.create(pod("urgent", gpus=16, labels=in_a, priorityClassName="urgent"))
        teams.await_event("Preempted")
        ends["whole"] = end("whole")
        eventually(
            lambda: prometheus.query("kerf_allocation_lost_seconds"), "the record of the loss"
        )

        rows = {row["workload"]: row for row in report("--by", "workload,model,queue")}
        for name, gpus in (("whole", 16), ("share", 0.9)):
            held = rows[f"default/Pod/{name}"]["held_gpu_hours"]
            lifetime = ends[name] - starts[name]
            assert held == pytest.approx(gpus * lifetime / 3600, abs=gpus * 3 / 3600 + ROUNDING)
        whole = rows["default/Pod/whole"]
        assert (whole["queue"], whole["model"]) == ("a", "t4")
        assert whole["used_gpu_hours"] == pytest.approx(
            whole["held_gpu_hours"] / 4, abs=2 * ROUNDING
        )
        assert whole["lost_gpu_hours"] == pytest.approx(whole["held_gpu_hours"], abs=16 * 2 / 3600)
        assert rows["default/Pod/share"]["used_gpu_hours"] is None

        period = [
            time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(starts["whole"] + i)) for i in (1, 3)
        ]
        flags = [
            "--prometheus",
            prometheus.url,
            "--from",
            period[0],
            "--to",
            period[1],
            "-o",
            "csv",
        ]
        in_period = list(csv.DictReader(kerf("accounting", *flags).stdout.splitlines()))[0]
        assert (in_period["queue"], float(in_period["lost_gpu_hours"])) == ("a", 0)
        assert float(in_period["held_gpu_hours"]) == pytest.approx(32 / 3600, abs=ROUNDING)


def test_a_reusable_reservation_and_its_pod_are_not_both_charged(
    cluster, teams, start_scheduler, kerf, tmp_path
):
    def is_recorded(kind):
        return prometheus.query(f'kerf_allocation_until_seconds{{kind="{kind}"}}')

    cluster.create(node("m", ["T4"] * 16))
    address = f"127.0.0.1:{free_port()}"
    start_scheduler("--accounting", f"--listen={address}")
    with Prometheus([address], tmp_path) as prometheus:
        cluster.create(reservation("room", {"nvidia.com/gpu": 16}, allocateOnce=False))
        eventually(lambda: is_recorded("Reservation"), "the reservation's record", 60)
        cluster.create(pod("vip", gpus=9, labels={"app": "vip"}))
        eventually(lambda: is_recorded("Pod"), "the pod's record", 60)
        start = int(time.time())
        eventually(
            lambda: prometheus.query(f"min(kerf_allocation_until_seconds) > {start + 2}"),
            "two more seconds of both",
            60,
        )
        first, last = (time.strftime("%FT%TZ", time.gmtime(start + i)) for i in (0, 2))
        flags = ["--prometheus", prometheus.url, "--from", first, "--to", last, "--by=workload"]
        rows = csv.DictReader(kerf("accounting", *flags, "-o", "csv").stdout.splitlines())
        held = {row["workload"]: row["held_gpu_hours"] for row in rows}
        assert held == {"default/Pod/vip": "0.005", "default/Reservation/room": "0.004"}
