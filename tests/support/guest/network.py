"""Pod addresses and Services inside the guest, and the API server's way to them."""

import contextlib
import json
import socket
import socketserver
import threading

from support.guest.machine import API_ADDRESS, API_PORT, INBOUND_PORT

POD_RANGE = "10.244.0.0/24"
MODULES = """veth nf_conntrack nf_conntrack_netlink nf_nat ip_tables iptable_nat iptable_filter
    iptable_mangle xt_conntrack xt_comment xt_mark xt_nat xt_tcpudp xt_statistic xt_addrtype
    xt_MASQUERADE xt_recent xt_nfacct ipt_REJECT""".split()
CNI = {
    "name": "pods",
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": POD_RANGE, "routes": [{"dst": "0.0.0.0/0"}]},
}

# What connects to INBOUND_PORT names an address and a port in its first line, and is put through.
SET_UP = f"""for name in iptables iptables-save iptables-restore; do
  ln -s /usr/sbin/xtables-legacy-multi /tools/$name
done
echo 1 >/proc/sys/net/ipv4/ip_forward
iptables -t nat -A POSTROUTING -s {POD_RANGE} ! -d {POD_RANGE} -j MASQUERADE
echo 'read -r address port; exec nc "$address" "$port"' >/run/put-through
nc -ll -p {INBOUND_PORT} -e sh /run/put-through >/dev/null 2>&1 &
"""
KUBE_PROXY = f"""kube-proxy --kubeconfig /shared/kubelet.kubeconfig --proxy-mode iptables
    --cluster-cidr {POD_RANGE} --conntrack-max-per-core 0"""

# The API server would publish its own address, which in the guest is the guest's loopback.
API_ENDPOINTS = {
    "apiVersion": "discovery.k8s.io/v1",
    "kind": "EndpointSlice",
    "metadata": {"name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
    "addressType": "IPv4",
    "endpoints": [{"addresses": [API_ADDRESS]}],
    "ports": [{"name": "https", "port": API_PORT}],
}


def start_services(plane, guest):
    plane.call("POST", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", API_ENDPOINTS)
    guest.run(SET_UP)
    guest.start_node_service("kube-proxy", " ".join(KUBE_PROXY.split()))


def copy_until_closed(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        _, target, _ = self.rfile.readline().split()
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(("127.0.0.1", self.server.inbound_port)) as guest:
            guest.sendall(target.replace(b":", b" ") + b"\n")
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            back = threading.Thread(target=copy_until_closed, args=(guest, self.connection))
            back.start()
            copy_until_closed(self.connection, guest)
            back.join()


class EgressProxy(socketserver.ThreadingUnixStreamServer):
    """Takes the API server's calls to Services and kubelets into the guest, like Konnectivity."""

    daemon_threads = True

    def __init__(self, folder, inbound_port):
        super().__init__(str(folder / "egress.sock"), Tunnel)
        self.inbound_port = inbound_port
        transport = {"uds": {"udsName": self.server_address}}
        connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
        config = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        (folder / "egress.json").write_text(json.dumps(config))
        self.api_flags = [
            f"--egress-selector-config-file={folder}/egress.json",
            "--kubelet-preferred-address-types=InternalIP",
        ]
        threading.Thread(target=self.serve_forever, daemon=True).start()
