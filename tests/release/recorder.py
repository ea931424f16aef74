"""Records what a release stores and offers. scripts/record-release starts it."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from local_cluster import control_plane
from local_cluster.control_plane import NODES, PODS
from local_cluster.emulated_nodes import play_the_kubelets
from local_cluster.processes import eventually
from release import surface
from release.tour import GPUS, OWN, SECRET, plain_node, taking_the_tour, tenant_of
from support.cluster import objects
from support.cluster.cluster_fixtures import MIX, SETTINGS, USE, running_cluster
from support.cluster.objects import gang, node, pod, queue, replica_set, running
from support.project import KERF
from support.cluster.teams import Teams

NODES_CSV = "sn,cpu_milli,memory_mib,gpu,model\na,16000,65536,2,T4\nb,32000,131072,2,A10\n"
PODS_CSV = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time
pair,8000,16384,2,1000,A10,0,7200
most,2000,4096,1,700,,10,3600
rest,2000,4096,1,600,T4,20,5400
late,2000,4096,1,1000,,30,900
plain,4000,8192,0,0,,40,600
"""


def save(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")


def crowded_cluster():
    """It gives every table of the operator's commands a row."""
    idle = {"observedSeconds": 7200, "peakMilli": 50, "peakMemoryMiB": 900, "history": [0, 50]}
    loads = [{"uid": "uid-idle", "cpuMilli": 100, "memoryBytes": 0, "gpu": idle}]
    return [
        node("a", ["T4"] * 2),
        node("b", ["T4"] * 2),
        node("c", ["T4"] * 2),
        queue("default", guarantee={"nvidia.com/gpu": 2}, limit={"nvidia.com/gpu": 20}),
        running("small-a", "a", [0], milli=300),
        running("small-b", "b", [0], milli=300),
        running("idle", "c", [0], owner=""),
        running("guarded", "c", [1], labels={"app": "guarded"}),
        objects.budget("guarded", 0),
        objects.node_usage("c", 2000, loads),
        pod("pair", gpus=2),
        *(gang("train", 3, f"train-{i}", gpus=2) for i in range(3)),
    ]


def migrate_a_pod(tour):
    """From a node of another device plugin to the one GPU that the tour has left free."""
    cluster, teams = tour.cluster, Teams(tour.cluster)
    teams.start_controllers()
    cluster.create(plain_node("other", **{"nvidia.com/gpu": "1"}))
    cluster.kubectl("cordon", "mine")
    cluster.create(replica_set("web", 1, pod("", gpus=1)))
    teams.await_bound("web", 1)
    cluster.kubectl("uncordon", "mine")
    play_the_kubelets(cluster)
    [moving] = teams.pods_of("web")
    spec = {"pod": moving["metadata"]["name"], "node": "mine", "gpus": [GPUS[5]]}
    spec |= {"reason": "to empty a node", "timeout": "7m"}
    head = {"apiVersion": "kerf.dev/v1alpha1", "kind": "Migration"}
    cluster.create({**head, "metadata": {"name": "move"}, "spec": spec})
    config = f"--kubeconfig={cluster.admin_config}"
    cluster.run([KERF, "defrag", "--apply", "--goal=pods", config], "migration")

    def has_landed():
        play_the_kubelets(cluster)
        migration = cluster.call("GET", f"{OWN}/namespaces/default/migrations/move")
        return migration.get("status", {}).get("replacement")

    return eventually(has_landed, "the migration", every=0.5)


def burst_the_notebook(tour):
    """Throttles it until the agent has raised its limit as far as it may."""
    name = str((tour.cgroups["notebook"] / "cpu.stat").relative_to(tour.kernel.folder))
    # The API server resizes a pod only if its kubelet reports the containers' resources.
    [status] = tour.cluster.pod("notebook")["status"]["containerStatuses"]
    statuses = {"containerStatuses": [status | {"resources": {"limits": {"cpu": "1"}}}]}
    tour.cluster.call("PATCH", f"{PODS}/notebook/status", {"status": statuses})
    start = time.monotonic()

    def is_raised():
        periods = int(10 * (time.monotonic() - start))
        counts = f"usage_usec {periods * 100_000}\nnr_periods {periods}\nnr_throttled {periods}"
        tour.kernel.write(name, counts)
        return tour.cluster.pod("notebook")["spec"]["containers"][0]["resources"]["limits"]["cpu"]

    eventually(lambda: is_raised() == "2", "the burst")


def use_the_share(tour, folder):
    """Returns its file, after a program in the container has held memory and run kernels."""
    mounts = {one.container_path: one.host_path for one in tour.share_grant.mounts}
    (own,) = (Path(host) for path, host in mounts.items() if path.startswith("/.kerf/shares/"))
    assert tenant_of(own, folder).probe("work 200 1000000")
    return own


def record_the_cluster(tour, stored):
    cluster, machine = tour.cluster, tour.machine

    def keep(name, path):
        one = cluster.call("GET", path)
        one["metadata"].pop("managedFields", None)
        save(stored / f"{name}.json", one)

    replacement = migrate_a_pod(tour)
    selector = {"matchLabels": {"workload": "nightly"}}
    profile = {"tier": "mid", "namespaces": ["analytics"], "selector": selector}
    cluster.create(queue("nightly", **profile) | {"kind": "ColocationProfile"})
    shutil.copy(use_the_share(tour, machine.folder / "container"), stored / "share")
    eventually(lambda: cluster.send("GET", USE)[0] == 200, "the queues' use", 600, every=1)
    keep("nodeusage", f"{OWN}/nodeusages/mine")
    burst_the_notebook(tour)
    shutil.copy(machine.folder / "bursts.json", stored)

    for name, path in {
        "pod-share": f"{PODS}/notebook",
        "pod-gang": f"{PODS}/train-0",
        "pod-moved": f"{PODS}/{replacement}",
        "secret": SECRET,
        "configmap-mix": MIX,
        "configmap-settings": SETTINGS,
        "configmap-use": USE,
        "queue": f"{OWN}/queues/vision",
        "reservation": f"{OWN}/namespaces/default/reservations/desk",
        "migration": f"{OWN}/namespaces/default/migrations/move",
        "colocationprofile": f"{OWN}/colocationprofiles/nightly",
    }.items():
        keep(name, path)
    command = f"kerf snapshot --kubeconfig {cluster.admin_config}"
    (stored / "snapshot.json").write_text(surface.run(command))
    assert tour.daemons["scheduler"].stop() == 0
    # What follows the last decision is only more measurements.
    lines = min(tour.journal.iterdir()).read_text().splitlines(keepends=True)
    last = max(number for number, line in enumerate(lines) if '"deeds"' in line)
    (stored / "journal.jsonl").write_text("".join(lines[: last + 5]))

    history = machine.folder / "history.db"
    periods = f"kerf-agent history --history {history} default/notebook --periods"
    print("Waiting for the agent to sum up a period of its history, which takes four minutes")
    eventually(lambda: surface.run(periods).count("\n") > 1, "a period", 600, every=2)
    assert machine.agents[-1].stop() == 0
    with sqlite3.connect(history) as database:
        database.execute("VACUUM INTO ?", [str(stored / "history.db")])
    for name in ("state.json", "grants.json", "claims.json"):
        shutil.copy(machine.folder / "device-plugins/kerf" / name, stored)
    shutil.copy(machine.folder / "gpus.json", stored)
    # With no scheduler to evict it, the pod that is over its share stays named in the inventory.
    machine.start(f"{tour.agent_flags} --watchdog evict")
    eventually(lambda: "evict" in cluster.kubectl("get", "node/mine", "-o=json"), "the watchdog")
    keep("node", f"{NODES}/mine")


def record_the_commands(stored, output):
    (stored / "nodes.csv").write_text(NODES_CSV)
    (stored / "pods.csv").write_text(PODS_CSV)
    with tempfile.TemporaryDirectory() as scratch:
        save(Path(scratch) / "cluster.json", crowded_cluster())
        command = [KERF, "snapshot", stored / "crowded-snapshot.json"]
        subprocess.run([*command, "--snapshot", f"{scratch}/cluster.json"], check=True)
        folder = shutil.copytree(stored, f"{scratch}/stored")
        for name in surface.REPORTS:
            text = surface.run(f"{surface.COMMANDS[name]} --output json", folder)
            (output / f"{name}.json").write_text(text)
        for name, command in surface.HISTORY_COMMANDS.items():
            (output / name).write_text(surface.run(command, folder))


def record(checkout):
    control_plane.CHART = checkout / "deploy/chart"
    version = re.search(r"\d\S+", surface.run("kerf --version"))[0]
    target = Path(__file__).parent / version
    if target.exists():
        sys.exit(f"error: {target} exists, and what a release has stored never changes")
    with tempfile.TemporaryDirectory() as scratch, running_cluster() as cluster:
        draft = Path(scratch) / "draft"
        for name in ("stored", "output", "surface"):
            (draft / name).mkdir(parents=True)
        with taking_the_tour(cluster) as tour:
            time.sleep(15)  # Some metrics appear only with the programs' next rounds.
            lists = {name: find(tour) for name, find in surface.OF_THE_TOUR.items()}
            record_the_cluster(tour, draft / "stored")
        record_the_commands(draft / "stored", draft / "output")
        lists |= {
            "flags": surface.flags(),
            "output-fields": surface.output_fields(draft / "stored"),
            "chart-values": surface.chart_values(control_plane.CHART),
            "crd-fields": surface.crd_fields(cluster),
        }
        for name, lines in lists.items():
            (draft / "surface" / f"{name}.txt").write_text("".join(f"{x}\n" for x in sorted(lines)))
        shutil.copytree(draft, target)
    print(f"Recorded {target}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the cluster is stopped too.
    record(Path(sys.argv[1]))
