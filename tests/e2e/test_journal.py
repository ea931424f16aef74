import json

import pytest
from local_cluster.emulated_nodes import play_the_kubelets
from local_cluster.processes import eventually
from support.cluster.objects import gang, node, pod, queue, reservation


def replay(kerf, file, *flags):
    return json.loads(kerf("journal", file, "-o", "json", *flags).stdout)


def test_a_replay_decides_alike_and_another_policy_otherwise(
    cluster, teams, kerf, start_scheduler, tmp_path
):
    scheduler = start_scheduler("--journal", tmp_path / "journal", "--keep-room-after=0s")
    cluster.create(*(node(f"n{i}", ["T4"]) for i in range(8)))
    cluster.create(*(pod(f"half-{i}", milli=500) for i in range(8)))
    cluster.create(*(gang("g", 4, f"g-{i}") for i in range(4)))
    teams.await_bound("g", 4)
    cluster.create(queue("ours", guarantee={"nvidia.com/gpu": 1}))
    cluster.create(pod("claimant-0", gpus=1, labels={"kerf.dev/queue": "ours"}))
    eventually(lambda: play_the_kubelets(cluster) or teams.bound("claimant"), "the reclaim")
    cluster.create(reservation("r", {"nvidia.com/gpu": 1}))
    teams.await_condition("reservation", "r", "Ready", "False")
    scheduler.kill()

    [file] = (tmp_path / "journal").iterdir()
    answer = replay(kerf, file, "--policy=random")
    assert answer["first_difference"] is None
    real, other = answer["runs"]
    assert (real["policy"], real["bound"], real["evictions"], answer["decisions"]) == (
        "kerf",
        13,
        2,
        15,
    )
    assert other["policy"] == "random" and other["bound"] < real["bound"]
    assert replay(kerf, file, "--policy=kerf")["runs"][1]["bound"] == real["bound"]


@pytest.mark.long
def test_it_stays_within_its_bound_and_each_file_stands_alone(
    cluster, kerf, start_scheduler, tmp_path
):
    folder = tmp_path / "journal"
    cluster.create(node("a", ["T4"] * 2), pod("stays", gpus=1))
    scheduler = start_scheduler("--journal", folder, "--journal-mib=1", "--lease-seconds=15")
    labels = {f"label-{i}": "x" * 60 for i in range(200)}
    rounds = 0
    while not (folder / "journal-000007.jsonl").exists():
        rounds += 1
        cluster.create(pod(f"p-{rounds}", gpus=1, labels=labels))
        assert cluster.await_placement(f"p-{rounds}") != cluster.await_placement("stays")
        cluster.delete_pod(f"p-{rounds}")
        assert rounds < 200
    assert scheduler.stop() == 0 and "lost the Lease" not in scheduler.log()

    files = sorted(folder.iterdir())
    assert files[0].name != "journal-000001.jsonl"
    assert sum(file.stat().st_size for file in files) <= 1 << 20
    assert all(replay(kerf, file)["decisions"] > 0 for file in files[:-1])
