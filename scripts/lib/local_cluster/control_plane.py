"""etcd and kube-apiserver, with no controllers and no kubelet unless asked for."""

import http.client
import json
import secrets
import ssl
import subprocess
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from local_cluster.processes import Daemon, eventually, free_port

Object = dict[str, Any]

PODS = "/api/v1/namespaces/default/pods"
NODES = "/api/v1/nodes"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm", "openssl")
NAMESPACED = """csistoragecapacity job migration persistentvolumeclaim pod poddisruptionbudget
    replicaset reservation resourceclaim resourceclaimtemplate""".split()
SERVICE_IP = "10.0.0.1"  # Of the Service `kubernetes`, through which pods reach the API server.
CHART = Path(__file__).resolve().parents[3] / "deploy/chart"


def collection_of(one: Object) -> str:
    version, kind = one["apiVersion"], one["kind"].lower()
    path = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if kind in NAMESPACED:
        path += "/namespaces/" + one["metadata"].get("namespace", "default")
    plural = {"s": kind + "es", "y": kind[:-1] + "ies"}.get(kind[-1], kind + "s")
    return f"{path}/{plural}"


class ControlPlane:
    # Without their controllers, these would refuse every pod and taint every node.
    disabled_plugins = "ServiceAccount,TaintNodesByCondition"

    def __init__(self, folder: Path, gates: Iterable[str] = ()) -> None:
        self.folder = folder
        self.gate_flags = [f"--feature-gates={gate}=true" for gate in gates]
        self.api_flags: list[str] = []
        self.port, self.etcd_port = free_port(), free_port()
        self.tokens = {"admin": secrets.token_hex()}
        self.certificate = folder / "server.crt"
        self.admin_config = self.kubeconfig(folder / "kubeconfig", {"token": self.tokens["admin"]})
        self.daemons: list[Daemon] = []

    def run(self, command: Iterable[object], name: str) -> Daemon:
        """Runs a program until stop()."""
        log = self.folder / f"{name}.log"
        self.daemons.append(Daemon(command, log, cwd=self.folder, start_new_session=True))
        return self.daemons[-1]

    def start(self) -> None:
        for name, subject in (("server", "/CN=api"), ("client", "/CN=kerf/O=system:masters")):
            command = "openssl req -x509 -newkey rsa:2048 -nodes -days 30".split()
            command += ["-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.crt"]
            command += ["-addext", f"subjectAltName=IP:127.0.0.1,IP:{SERVICE_IP},DNS:api.kerf.test"]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text(f"{self.tokens['admin']},admin,1,system:masters\n")
        url, peer_url = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        flags = f"""--data-dir=etcd --listen-client-urls={url} --advertise-client-urls={url}
            --listen-peer-urls={peer_url} --initial-advertise-peer-urls={peer_url}
            --initial-cluster=default={peer_url}"""
        self.etcd = self.run(["etcd", *flags.split()], "etcd")
        self.start_api_server()

    def start_api_server(self) -> None:
        command = f"""kube-apiserver --etcd-servers=http://127.0.0.1:{self.etcd_port}
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={self.port}
            --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=client.crt
            --token-auth-file=tokens.csv --authorization-mode=RBAC --endpoint-reconciler-type=none
            --service-account-key-file=server.key --service-account-signing-key-file=server.key
            --service-account-issuer=https://api.kerf.test --service-cluster-ip-range=10.0.0.0/24
            --allow-privileged --disable-admission-plugins={self.disabled_plugins}"""
        self.api_server = self.run([*command.split(), *self.gate_flags, *self.api_flags], "api")
        eventually(self._is_ready, "the API server", 120)

    def _is_ready(self) -> bool:
        self.etcd.check_alive()
        self.api_server.check_alive()
        self._connections = threading.local()
        try:
            paths = ("/readyz", "/api/v1/namespaces/default")
            return all(self.send("GET", path)[0] == 200 for path in paths)
        except OSError:
            return False

    def start_stock(self, program: str, *flags: str) -> Daemon:
        """kube-scheduler or kube-controller-manager, with its limit on requests lifted."""
        common = "--secure-port=0 --leader-elect=false --kube-api-qps=5000 --kube-api-burst=5000"
        arguments = [*common.split(), *self.gate_flags, *flags]
        return self.run([program, "--kubeconfig", self.admin_config, *arguments], program)

    def stop(self) -> None:
        for daemon in reversed(self.daemons):
            daemon.kill()

    def connect(self) -> http.client.HTTPSConnection:
        context = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=330)

    def send(
        self, method: str, path: str, body: object = None, token: str = ""
    ) -> tuple[int, bytes]:
        if not hasattr(self._connections, "kept"):
            self._connections.kept = self.connect()
        kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
        headers = {
            "Authorization": f"Bearer {token or self.tokens['admin']}",
            "Content-Type": f"application/{kind}",
        }
        try:
            self._connections.kept.request(method, path, body and json.dumps(body), headers)
            response = self._connections.kept.getresponse()
        except (ConnectionError, ssl.SSLError):
            if not getattr(self._connections, "has_worked", False):
                raise
            vars(self._connections).clear()  # The server closes one that has been idle.
            return self.send(method, path, body, token)
        self._connections.has_worked = True
        return response.status, response.read()

    def call(self, method: str, path: str, body: object = None) -> Any:
        status, reply = self.send(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.decode()}")
        return json.loads(reply)

    def create(self, *objects: Object) -> None:
        """One after another, so that creation times follow the order given."""
        for one in objects:
            self.call("POST", collection_of(one), one)

    def create_at_once(self, objects: Iterable[Object]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.create, objects))

    def kubeconfig(self, path: Path, user: Object, **cluster: str) -> Path:
        server = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.certificate),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "clusters": [{"name": "local", "cluster": server | cluster}],
            "users": [{"name": "local", "user": user}],
        }
        path.touch(0o600)
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *arguments: object) -> str:
        return self._output("kubectl", "--cache-dir", self.folder / "cache", *arguments)

    def helm(self, *arguments: object) -> str:
        return self._output("helm", "--namespace=kerf-system", *arguments)

    def _output(self, program: str, *arguments: object) -> str:
        command = [program, f"--kubeconfig={self.admin_config}", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def install_chart(self, *values: str) -> None:
        """Installs or upgrades it. No pod of it runs here, so command_of() stands in for those."""
        settings = ["--reset-values", *(f"--set={value}" for value in values)]
        self.helm("upgrade", "--install", "--create-namespace", "kerf", CHART, *settings)
        self.tokens["kerf"] = self.token_of("scheduler")

    def token_of(self, part: str) -> str:
        command = f"-n kerf-system create token kerf-{part} --duration=720h"
        return self.kubectl(*command.split()).strip()

    def command_of(self, part: str, kerf: str, port: int = 0) -> list[str]:
        """What the chart's Deployment runs, with its service account, but on loopback."""
        path = f"/apis/apps/v1/namespaces/kerf-system/deployments/kerf-{part}"
        arguments = self.call("GET", path)["spec"]["template"]["spec"]["containers"][0]["args"]
        config = self.kubeconfig(self.folder / f"{part}.kubeconfig", {"token": self.token_of(part)})
        kept = [argument for argument in arguments if not argument.startswith("--listen")]
        return [kerf, *kept, f"--listen=127.0.0.1:{port}", f"--kubeconfig={config}"]
