"""Makes the objects of dynamic resource allocation, and reads what a scheduler wrote into them."""

from collections import namedtuple

from support.cluster import objects

API = "resource.k8s.io/v1"
CLAIMS = f"/apis/{API}/namespaces/default/resourceclaims"
FINALIZER = "resource.kubernetes.io/delete-protection"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
KERF_DRIVER = "gpu.kerf.dev"
NVIDIA_DRIVER = "gpu.nvidia.com"
KERF_SELECTOR = (
    f'device.driver == "{KERF_DRIVER}" && cel.bind(gpu, device.attributes["{KERF_DRIVER}"],'
    ' gpu.type == "gpu" && gpu.healthy && !gpu.heldByPlugin)'
)

Card = namedtuple("Card", "product mebibytes model architecture capability")
T4 = Card("Tesla T4", 15360, "t4", "Turing", "7.5.0")
RTX_3070 = Card("NVIDIA GeForce RTX 3070", 8192, "3070", "Ampere", "8.6.0")
A100 = Card("NVIDIA A100-SXM4-40GB", 40960, "a100-sxm4-40gb", "Ampere", "8.0.0")
L4 = Card("NVIDIA L4", 23034, "l4", "Ada Lovelace", "8.9.0")
H100 = Card("NVIDIA H100 80GB HBM3", 81559, "h100-80gb-hbm3", "Hopper", "9.0.0")


class Version(str):
    """Marks an attribute as a semantic version."""


def _made(kind, name, spec, namespace=None):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec}


def _selectors(expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device(name, attributes=None, capacity=None, **fields):
    """Attributes are Python's values. A capacity is a quantity, or what consumable() gives."""
    kinds = {bool: "bool", int: "int", str: "string", Version: "version"}
    return {
        "name": name,
        "attributes": {key: {kinds[type(one)]: one} for key, one in (attributes or {}).items()},
        "capacity": {
            key: one if isinstance(one, dict) else {"value": str(one)}
            for key, one in (capacity or {}).items()
        },
        **fields,
    }


def consumable(amount, default=None, values=(), **valid_range):
    """With the valid `values`, or with `min` and perhaps `max` and `step`."""
    policy = {"default": str(default or amount)}
    if values:
        policy["validValues"] = list(map(str, values))
    if valid_range:
        policy["validRange"] = {key: str(one) for key, one in valid_range.items()}
    return {"value": str(amount), "requestPolicy": policy}


def counters(**amounts):
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def _identity(node_name, index, card):
    return {
        "type": "gpu",
        "uuid": f"GPU-{node_name}-{index}",
        "productName": card.product,
        "architecture": card.architecture,
        "cudaComputeCapability": Version(card.capability),
        PCIE_ROOT: f"pci0000:{index // 2:02}",
    }


def kerf_gpu(node_name, index, card, shares=False, **attributes):
    """As the agent publishes it. Two GPUs share a PCIe root, and four a NUMA node."""
    own = {"model": card.model, "index": index, "numaNode": index // 4}
    state = {"healthy": True, "heldByPlugin": False}
    attributes = _identity(node_name, index, card) | own | state | attributes
    memory = f"{card.mebibytes}Mi"
    if not shares:
        return device(f"gpu-{index}", attributes, {"memory": memory})
    capacity = {
        "milli": consumable(1000, min=1, step=1),
        "memory": consumable(memory, min="1Mi", step="1Mi"),
    }
    return device(f"gpu-{index}", attributes, capacity, allowMultipleAllocations=True)


def nvidia_gpu(node_name, index, card, **attributes):
    own = {
        "brand": "GeForce" if "GeForce" in card.product else "Nvidia",
        "driverVersion": Version("580.65.6"),
        "cudaDriverVersion": Version("13.0.0"),
        "resource.kubernetes.io/pciBusID": f"0000:{index:02}:00.0",
    }
    attributes = _identity(node_name, index, card) | own | attributes
    return device(f"gpu-{index}", attributes, {"memory": f"{card.mebibytes}Mi"})


def resource_slice(driver, pool, devices, part=0, of=1, generation=1, **spec):
    """Local to the node named as the pool, unless `spec` says from where it can be reached."""
    if not spec.keys() & {"nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"}:
        spec["nodeName"] = pool
    spec["pool"] = {"name": pool, "generation": generation, "resourceSliceCount": of}
    name = f"{pool}-{driver}-{generation}-{part}"
    return _made("ResourceSlice", name, {"driver": driver, "devices": devices, **spec})


def kerf_node(name, cards, shares=False, **resources):
    """A node with its inventory, and the slice of the same GPUs."""
    models = [{"product": card.product, "memoryMiB": card.mebibytes} for card in cards]
    node = objects.node(name, models, **resources)
    gpus = [kerf_gpu(name, index, card, shares) for index, card in enumerate(cards)]
    return node, resource_slice(KERF_DRIVER, name, gpus)


def plain_node(name, **resources):
    """Whatever devices it has are known only from slices."""
    node = objects.node(name, **resources)
    del node["metadata"]["annotations"]
    return node


def opaque(driver, requests=(), **parameters):
    """Configuration for a class, or for a claim and then perhaps only for some `requests`."""
    config = {"opaque": {"driver": driver, "parameters": parameters}}
    return config | ({"requests": list(requests)} if requests else {})


def device_class(name, *selectors, config=()):
    return _made("DeviceClass", name, {"selectors": _selectors(selectors), "config": list(config)})


def of_model(model):
    return f"device.attributes['{KERF_DRIVER}'].model == '{model}'"


def request(name="gpu", of=KERF_DRIVER, count=1, selectors=(), capacity=None, **fields):
    """For `count` devices of the class `of`, or for "All"."""
    fields |= {"allocationMode": "All"} if count == "All" else {"count": count}
    if capacity:
        fields["capacity"] = {"requests": {key: str(one) for key, one in capacity.items()}}
    exactly = {"deviceClassName": of, "selectors": _selectors(selectors), **fields}
    return {"name": name, "exactly": exactly}


def first_available(name, *requests):
    return {"name": name, "firstAvailable": [{"name": r["name"], **r["exactly"]} for r in requests]}


def matching(attribute, *requests):
    return {"matchAttribute": attribute, "requests": list(requests)}


def distinct(attribute, *requests):
    return {"distinctAttribute": attribute, "requests": list(requests)}


def claim(name, *requests, constraints=(), config=(), namespace=None):
    devices = {"requests": list(requests), "constraints": list(constraints), "config": list(config)}
    return _made("ResourceClaim", name, {"devices": devices}, namespace)


def claim_template(name, *requests, namespace=None, **options):
    spec = {"spec": claim(name, *requests, **options)["spec"]}
    return _made("ResourceClaimTemplate", name, spec, namespace)


def claiming_pod(name, *claims, templates=(), namespace=None, **options):
    """Its container uses the named claims and templates. `options` are those of objects.pod()."""
    entries = [{"name": one, "resourceClaimName": one} for one in claims]
    entries += [{"name": one, "resourceClaimTemplateName": one} for one in templates]
    pod = objects.pod(name, resourceClaims=entries, **options)
    pod["spec"]["containers"][0]["resources"]["claims"] = [{"name": e["name"]} for e in entries]
    if namespace:
        pod["metadata"]["namespace"] = namespace
    return pod


def only_node(name):
    """The node selector of an allocation that has a device local to that node."""
    field = {"key": "metadata.name", "operator": "In", "values": [name]}
    return {"nodeSelectorTerms": [{"matchFields": [field]}]}


def results(claim):
    """Empty unless it is allocated."""
    return claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", [])


def allocated(claim):
    """Its devices, each as "pool/device"."""
    return [f"{result['pool']}/{result['device']}" for result in results(claim)]
