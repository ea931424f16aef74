"""Racks and segments on a real API server, with Kubernetes' own Job controller."""

from local_cluster.processes import eventually
from support.cluster.objects import gang, job, node

TOPOLOGY = {
    "apiVersion": "kerf.dev/v1alpha1",
    "kind": "Topology",
    "metadata": {"name": "default"},
    "spec": {"levels": [{"nodeLabel": "row"}, {"nodeLabel": "example.com/rack", "alias": "rack"}]},
}


def in_its_row(name):
    """Every rack has the same name, so only the row tells them apart."""
    one = node(name, ["T4"])
    one["metadata"]["labels"] = {"row": name[0], "example.com/rack": "1"}
    return one


def test_segments_follow_a_topology_that_arrives_later(cluster, teams, start_scheduler):
    teams.start_controllers()
    cluster.create(*map(in_its_row, ("a0", "a1", "a2", "b0", "b1", "c0")))
    start_scheduler()
    member = gang("g", 4)
    member["metadata"]["annotations"] |= {
        "kerf.dev/gang-segment-size": "2",
        "kerf.dev/gang-segment-topology": "rack",
    }
    cluster.create(job("g", 4, member))
    teams.await_all_waiting("g", 4, 'no node has the label or level "rack"')
    cluster.call("POST", "/apis/kerf.dev/v1alpha1/topologies", TOPOLOGY)
    teams.await_bound("g", 4)

    def by_rank():
        return sorted(teams.pods_of("g", bound=True), key=lambda one: one["metadata"]["name"])

    def nodes():
        return [one["spec"]["nodeName"] for one in by_rank()]

    before = nodes()
    assert "".join(name[0] for name in before) in ("aabb", "bbaa")
    teams.set_phase(by_rank()[2], "Failed")
    eventually(lambda: len(nodes()) == 4, "the replacement")
    assert nodes() == before
