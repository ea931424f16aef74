from support.cluster.cluster_fixtures import MIX
from support.cluster.objects import node, pod


def where_a_pod_of_any_model_goes(cluster, start_scheduler):
    """A scheduler that knows nothing takes the first node."""
    cluster.create(pod("any", gpus=1))
    scheduler = start_scheduler()
    where = cluster.await_placement("any")[0]
    scheduler.kill()
    cluster.delete_pod("any")
    return where


def test_what_was_learnt_outlasts_the_scheduler_and_the_pods(cluster, start_scheduler):
    cluster.create(node("a", ["T4"]), node("b", ["A10"]))
    assert where_a_pod_of_any_model_goes(cluster, start_scheduler) == "a"

    cluster.create(*(pod(f"t4-{i}", gpus=1, models="T4") for i in range(3)))
    teacher = start_scheduler()
    cluster.await_reason("t4-2", "is full")
    assert teacher.stop() == 0
    for name in cluster.pods():
        cluster.delete_pod(name)
    assert where_a_pod_of_any_model_goes(cluster, start_scheduler) == "b"


def test_a_mix_that_cannot_be_read_is_kept_and_stops_nothing(cluster, start_scheduler):
    data = {"mix.json": '{"version": 2}'}
    stored = {"metadata": {"name": "kerf-scheduler-mix"}, "data": data}
    cluster.call("POST", MIX.rsplit("/", 1)[0], stored)
    cluster.create(node("a", ["T4"]), pod("p", gpus=1))
    scheduler = start_scheduler()
    cluster.await_placement("p")
    assert scheduler.stop() == 0 and "version should be 1" in scheduler.log()
    assert cluster.call("GET", MIX)["data"] == data
