import pytest

from local_cluster.control_plane import PODS
from local_cluster.processes import eventually, free_port
from support.cluster.objects import pod
from support.project import KERF


def admits_gpu_pods(cluster):
    probe = pod("probe", gpus=1, schedulerName="default-scheduler")
    return b'"schedulerName":"kerf"' in cluster.send("POST", f"{PODS}?dryRun=All", probe)[1]


@pytest.fixture
def start_webhook(plane):
    """As the chart has it, but reached by a URL, since no Service works here."""
    started = []

    def start(*values):
        port = free_port()
        plane.install_chart(f"webhook.url=https://127.0.0.1:{port}", *values)
        started.append(plane.run(plane.command_of("webhook", KERF, port), "webhook"))
        eventually(lambda: started[-1].check_alive() or admits_gpu_pods(plane), "the webhook")
        return started[-1]

    yield start
    for webhook in started:
        webhook.kill()
        print(webhook.log())
    plane.install_chart("webhook.enabled=false")
    probe = pod("probe", gpus=1)
    eventually(lambda: plane.send("POST", f"{PODS}?dryRun=All", probe)[0] == 201, "it to go")
