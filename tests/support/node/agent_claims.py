"""ResourceClaims for Kerf's DRA driver, and the ResourceSlices that it publishes."""

from support.cluster import claims

SLICES = f"/apis/{claims.API}/resourceslices"


def request(name="gpus", count=1, model="", **capacity):
    selectors = [claims.of_model(model)] if model else []
    return claims.request(name, count=count, selectors=selectors, capacity=capacity)


def with_claims(manifest, names):
    """Gives a pod's first container these claims, each as "CLAIM" or "CLAIM/REQUEST"."""
    uses = [dict(zip(("name", "request"), name.split("/"))) for name in names]
    manifest["spec"]["containers"][0]["resources"]["claims"] = uses
    manifest["spec"]["resourceClaims"] = [
        {"name": name, "resourceClaimName": name} for name in {use["name"]: 0 for use in uses}
    ]
    return manifest


def slices_of(cluster, node_name):
    return cluster.call("GET", f"{SLICES}?fieldSelector=spec.nodeName={node_name}")["items"]


def published(cluster, node_name):
    """The attributes of each device, by its UUID."""
    devices = [one for part in slices_of(cluster, node_name) for one in part["spec"]["devices"]]
    plain = [
        {key: next(iter(value.values())) for key, value in one["attributes"].items()}
        for one in devices
    ]
    return {one["uuid"]: one for one in plain}


def held_by_plugin(cluster, node_name):
    """None while nothing is published."""
    devices = published(cluster, node_name)
    return {uuid for uuid, one in devices.items() if one["heldByPlugin"]} if devices else None
