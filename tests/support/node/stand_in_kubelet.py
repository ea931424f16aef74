"""The kubelet's side of the device plugin, PodResources and DRA APIs, over real gRPC sockets."""

import contextlib
import functools
import importlib
import json
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from local_cluster.processes import eventually
from support.project import ROOT


@functools.cache
def messages(name):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["protoc", f"--python_out={folder}", f"{name}.proto"], cwd=ROOT / "proto", check=True
        )
        sys.path.append(folder)
        return importlib.import_module(f"{name}_pb2")


class Plugin:
    def __init__(self, socket):
        self.api = messages("device_plugin")
        options = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = grpc.insecure_channel(f"unix:{socket}", options)
        self.devices = []
        self.lists_received = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        with contextlib.suppress(grpc.RpcError, ValueError):
            for reply in self.channel.unary_stream("/v1beta1.DevicePlugin/ListAndWatch")(b""):
                self.lists_received += 1
                self.devices = list(self.api.DeviceList.FromString(reply).devices)
        self.devices = []

    def _call(self, method, request, reply_type):
        reply = self.channel.unary_unary(f"/v1beta1.DevicePlugin/{method}")(
            request.SerializeToString()
        )
        return reply_type.FromString(reply).containers

    def healthy(self):
        return [device.id for device in self.devices if device.health == "Healthy"]

    def prefer(self, size, available=None, required=()):
        choice = {"available": available or self.healthy(), "required": required, "size": size}
        request = self.api.Choices(containers=[choice])
        return sorted(self._call("GetPreferredAllocation", request, self.api.IdLists)[0].ids)

    def allocate_for_each(self, *containers):
        request = self.api.IdLists(containers=[{"ids": ids} for ids in containers])
        return self._call("Allocate", request, self.api.Grants)

    def allocate(self, *ids):
        return self.allocate_for_each(ids)[0]


class DraDriver:
    """A driver whose socket the kubelet has found in plugins_registry."""

    def __init__(self, socket, refusal):
        self.api, registry = messages("dra_plugin"), messages("plugin_registration")
        options = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = grpc.insecure_channel(f"unix:{socket}", options)
        reply = self.channel.unary_unary("/pluginregistration.Registration/GetInfo")(b"")
        self.introduction = registry.Introduction.FromString(reply)
        self.channel.unary_unary("/pluginregistration.Registration/NotifyRegistrationStatus")(
            registry.Verdict(is_registered=not refusal, error=refusal).SerializeToString()
        )

    def _call(self, method, claims, reply_type):
        names = [one["metadata"] for one in claims]
        request = self.api.Claims(
            claims=[
                {"name_space": one["namespace"], "name": one["name"], "uid": one["uid"]}
                for one in names
            ]
        )
        call = self.channel.unary_unary(f"/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/{method}")
        outcomes = reply_type.FromString(call(request.SerializeToString())).by_uid
        assert set(outcomes) == {one["uid"] for one in names}
        return [outcomes[one["uid"]] for one in names]

    def prepare_each(self, *claims):
        return self._call("NodePrepareResources", claims, self.api.Preparations)

    def prepare(self, claim):
        return self.prepare_each(claim)[0]

    def unprepare(self, claim):
        return self._call("NodeUnprepareResources", [claim], self.api.Releases)[0]


class StandInKubelet:
    def __init__(self, folder):
        self.folder = folder
        self.holders = {}  # A pod's name to its resource and device ids.
        self.admitted = {}  # The same for those of admit(), by container, with their manifests.
        self.start()

    def start(self):
        self.plugins = {}
        self.server = grpc.server(ThreadPoolExecutor(4))
        for place, service, method, answer in (
            ("device-plugins", "v1beta1.Registration", "Register", self._register),
            ("pod-resources", "v1.PodResourcesLister", "List", self._list),
        ):
            handlers = {method: grpc.unary_unary_rpc_method_handler(answer)}
            self.server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(service, handlers)]
            )
            (self.folder / place).mkdir(exist_ok=True)
            self.server.add_insecure_port(f"unix:{self.folder}/{place}/kubelet.sock")
        self.server.start()

    def stop(self):
        self.server.stop(0).wait()
        for plugin in self.plugins.values():
            plugin.channel.close()

    def _register(self, request, _context):
        announcement = messages("device_plugin").Announcement.FromString(request)
        socket = self.folder / "device-plugins" / announcement.socket_name
        self.plugins[announcement.resource.removeprefix("nvidia.com/")] = Plugin(socket)
        return b""

    def find_dra_driver(self, refusal=""):
        """REQUIRES: the folder plugins_registry has been made, without which there is none."""

        def look():
            for socket in self.folder.glob("plugins_registry/*"):
                with contextlib.suppress(grpc.RpcError):
                    return DraDriver(socket, refusal)

        return eventually(look, "a DRA driver")

    def _list(self, _request, _context):
        pods = [
            {
                "name": name,
                "name_space": "team",
                "containers": [
                    {
                        "name": "main",
                        "devices": [{"resource": f"nvidia.com/{resource}", "ids": ids}],
                    }
                ],
            }
            for name, (resource, ids) in dict(self.holders).items()
        ]
        for name, (manifest, held) in dict(self.admitted).items():
            listed = [one["name"] for one in manifest["spec"]["containers"]]
            containers = [
                {"name": container, "devices": [{"resource": resource, "ids": ids}]}
                for container, (resource, ids) in dict(held).items()
                if container in listed
            ]
            pods.append({"name": name, "name_space": "default", "containers": containers})
        return messages("pod_resources").PodList(pods=pods).SerializeToString()

    def admit(self, manifest):
        """Gets a pod its devices as the kubelet does. Returns each container's variables."""
        name, spec = manifest["metadata"]["name"], manifest["spec"]
        self.admitted[name] = (manifest, held := {})
        variables, reusable = {}, []
        try:
            for container in spec.get("initContainers", []) + spec["containers"]:
                for resource, count in container["resources"].get("limits", {}).items():
                    if plugin := self.plugins.get(resource.removeprefix("nvidia.com/")):
                        ids = self._choose(
                            plugin, resource, int(count.replace("k", "000")), reusable
                        )
                        self.last_grant = plugin.allocate(*ids)
                        variables[container["name"]] = dict(self.last_grant.variables)
                        held[container["name"]] = (resource, ids)
                        is_init = container in spec.get("initContainers", [])
                        reusable = sorted({*reusable, *ids} if is_init else {*reusable} - {*ids})
        except grpc.RpcError as error:
            del self.admitted[name]
            return "rejected: " + error.details()
        finally:
            self.write_checkpoint()
        return variables

    def _choose(self, plugin, resource, count, reusable):
        # The real one reuses them in any order.
        ids = reusable[::-1][:count]
        held = [one for _, pod in self.admitted.values() for one in pod.values()]
        taken = {device for name, devices in held if name == resource for device in devices}
        free = [device for device in plugin.healthy() if device not in taken]
        if len(ids) < count and not resource.startswith("kerf.dev/"):
            ids = plugin.prefer(count, free + ids, ids)
        return ids + [device for device in free if device not in ids][: count - len(ids)]

    def write_checkpoint(self):
        entries = [
            {
                "PodUID": manifest["metadata"]["uid"],
                "ResourceName": resource,
                "DeviceIDs": {"0": ids},
            }
            for manifest, held in self.admitted.values()
            for resource, ids in held.values()
        ]
        draft = self.folder / "checkpoint-draft"
        draft.write_text(json.dumps({"Data": {"PodDeviceEntries": entries}}))
        draft.rename(self.folder / "device-plugins/kubelet_internal_checkpoint")

    def counts(self):
        return {name: len(one.healthy()) for name, one in dict(self.plugins).items() if one.devices}

    def await_counts(self, expected):
        eventually(lambda: self.counts() == expected, f"healthy devices to be {expected}", 30)
