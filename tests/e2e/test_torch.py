"""Real two-rank torch.distributed jobs, on CPUs. No kubelet runs here, so the test runs the command
of each bound pod as a process, and the ranks meet on the loopback address instead of by DNS."""

import os

import pytest

from local_cluster.processes import eventually, free_port
from support.cluster.objects import job, node
from support.cluster.operators import template
from support.project import missing

# Each rank has half of the points of y = 3x. Rank 0's alone say nothing about the slope.
TRAINING = """
import os, torch
rank = int(os.environ["JOB_COMPLETION_INDEX"])
torch.distributed.init_process_group("gloo", rank=rank, world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
x = torch.tensor([[float(rank)]])
for _ in range(30):
    optimizer.zero_grad()
    ((model(x) - 3 * x) ** 2).sum().backward()
    optimizer.step()
print(f"slope {model.module.weight.item():.3f}")
torch.distributed.destroy_process_group()
"""


def training_job(name, python):
    pods = template(1, subdomain=name) | {"metadata": {}}
    env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "GLOO_SOCKET_IFNAME": "lo"}
    pods["spec"]["containers"][0] |= {
        "command": [python, "-c", TRAINING],
        "env": [{"name": key, "value": value} for key, value in env.items()],
    }
    return job(name, 2, pods)


def command_of(pod):
    (container,) = pod["spec"]["containers"]
    index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"]
    # The only variable without a value is the index, which the Job controller adds.
    env = [f"{one['name']}={one.get('value', index)}" for one in container["env"]]
    return ["env", *env, *container["command"]]


@pytest.mark.long
def test_two_rival_jobs_train_in_turn(cluster, teams, start_webhook, start_scheduler):
    python = os.environ.get("KERF_TORCH_PYTHON", "")
    if not os.path.exists(python):
        missing("there is no Python with PyTorch; set KERF_TORCH_PYTHON")
    start_webhook()
    teams.start_controllers()
    cluster.create(node("a", ["T4"] * 3), training_job("x", python), training_job("y", python))
    start_scheduler()
    for _ in "xy":
        name = eventually(lambda: next((n for n in "xy" if teams.bound(n) == 2), ""), "a whole job")
        pods = teams.pods_of(name)
        ranks = [cluster.run(command_of(one), one["metadata"]["name"]) for one in pods]
        for rank in ranks:
            assert rank.process.wait(300) == 0, rank.log()
            assert "slope 3.000" in rank.log()
        assert teams.bound("x") + teams.bound("y") == 2
        for one in pods:
            teams.set_phase(one, "Succeeded")
