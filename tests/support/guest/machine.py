"""A QEMU guest that runs programs of the host, and can reach the API server and nothing else."""

import hashlib
import io
import json
import os
import platform
import shutil
import subprocess
import tarfile
from pathlib import Path

from local_cluster.processes import Daemon, eventually, free_port
from support.project import AGENT, missing

MODULES = ["virtio_pci", "virtio_net", "9pnet_virtio", "9p", "overlay"]
IMAGE = "kerf.test/busybox:1"
API_ADDRESS, API_PORT = "10.0.2.100", 6443
API_SERVER = f"https://{API_ADDRESS}:{API_PORT}"
INBOUND_PORT = 9000


def tar_of(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(contents), 0o755
            tar.addfile(entry, io.BytesIO(contents))
    return archive.getvalue()


def image_of(name, layer):
    """With /busybox in its layer it only sleeps, and so serves for pods' sandboxes too."""
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Cmd": ["/busybox", "sleep", "86400"]},
        "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    texts = {"config.json": config, "manifest.json": manifest}
    return tar_of(
        {"layer.tar": layer, **{name: json.dumps(one).encode() for name, one in texts.items()}}
    )


class Guest:
    """Inside, `folder` is /shared, the build is /build, and the kubelet's folder is /kubernetes.

    What connects to `inbound_port` on the host's loopback arrives at the guest's INBOUND_PORT.
    """

    def __init__(self, folder, api_port, cgroup_version=2, more_modules=(), processors=2):
        self.parts = Path(os.environ.get("KERF_GUEST", "/nowhere"))
        kubelet = shutil.which("kubelet")
        if platform.machine() != "x86_64" or not self.parts.is_dir() or not kubelet:
            missing("the guest needs an x86-64 machine and the parts that scripts/test fetches")
        self.folder = folder
        self.busybox = next(self.parts.glob("**/bin/busybox"))
        self.commands = 0
        self.inbound_port = free_port()
        (folder / "commands").mkdir()
        layer = tar_of({"busybox": self.busybox.read_bytes()})
        (folder / "image.tar").write_bytes(image_of(IMAGE, layer))
        (kernel,) = self.parts.glob("boot/vmlinuz-*")
        shares = {"usr": "/usr", "parts": self.parts, "build": Path(AGENT).parents[1]}
        shares |= {"kubernetes": Path(kubelet).resolve().parent, "shared": folder}
        network = [
            "user,id=net,restrict=on",
            f"guestfwd=tcp:{API_ADDRESS}:{API_PORT}-cmd:{self.busybox} nc 127.0.0.1 {api_port}",
            f"hostfwd=tcp:127.0.0.1:{self.inbound_port}-10.0.2.15:{INBOUND_PORT}",
        ]
        # With fixed addresses, QEMU can reuse its translation of a program each time that it runs.
        options = "console=ttyS0 quiet mitigations=off norandmaps panic=-1 no_timer_check"
        # Go's runtime sleeps for microseconds at a time, and each timer interrupt is slow to
        # emulate. These round every sleep up to the kernel's tick.
        options += " highres=off nohz=off init_on_alloc=0 audit=0 lsm=capability nowatchdog"

        # One thread emulates all processors. With a thread each, one can keep a stale translation
        # of the breakpoint that the kernel puts in its own code while rewriting it, and trap there
        # for ever. The vector instructions of newer models are slower to emulate than plain code.
        command = "qemu-system-x86_64 -accel tcg,thread=single -cpu Nehalem -m 5120".split()
        command += ["-smp", processors]
        command += "-nodefaults -display none -serial stdio -no-reboot".split()
        command += ["-kernel", kernel, "-initrd", self._initramfs(kernel, more_modules)]
        command += ["-append", f"{options} kerf.cgroup={cgroup_version}"]
        command += ["-netdev", ",".join(network), "-device", "virtio-net-pci,netdev=net,romfile="]
        for tag, path in shares.items():
            access = "" if tag == "shared" else ",readonly=on"
            command += [
                "-virtfs",
                f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap{access}",
            ]
        self.qemu = Daemon(command, folder / "console.log")

    def _initramfs(self, kernel, more_modules):
        root = self.folder / "initramfs"
        (root / "modules").mkdir(parents=True)
        shutil.copy(self.busybox, root)
        shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
        version = kernel.name.removeprefix("vmlinuz-")
        modprobe = shutil.which("modprobe", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
        command = [modprobe, "-d", self.parts, "-S", version, "--show-depends", "-a", *MODULES]
        lines = subprocess.check_output([*command, *more_modules], text=True).splitlines()
        modules = dict.fromkeys(line.split()[1] for line in lines if line.startswith("insmod"))
        for number, module in enumerate(modules):
            unpack = {".xz": "xzcat", ".zst": "zstdcat"}.get(Path(module).suffix, "cat")
            (root / f"modules/{number:02}.ko").write_bytes(
                subprocess.check_output([unpack, module])
            )
        subprocess.run(
            "find . | cpio --quiet -o -H newc >../initrd", shell=True, cwd=root, check=True
        )
        return self.folder / "initrd"

    def run(self, script):
        """Runs a shell script as the guest's root, and returns what it printed."""
        self.commands += 1
        stem = self.folder / f"commands/{self.commands}"
        stem.with_suffix(".draft").write_text(script)
        stem.with_suffix(".draft").rename(stem.with_suffix(".sh"))
        status = stem.with_suffix(".status")
        eventually(
            lambda: self.qemu.check_alive() or status.exists(), f"the guest to run {script}", 300
        )
        output = stem.with_suffix(".out").read_text()
        assert status.read_text().strip() == "0", output
        return output

    def start_node_service(self, name, command):
        """For the kubelet and its like. They keep an emulated processor busy, and would starve the
        pods, whose cgroups have less weight than one thread outside them."""
        self.start(name, f"GOGC=400 GODEBUG=asyncpreemptoff=1 nice -n 12 {command}")

    def start(self, name, command):
        self.run(f"{command} >>/shared/{name}.log 2>&1 &\necho $! >/run/{name}.pid")

    def kill(self, name):
        until_gone = "while [ -e /proc/$pid/fd/1 ]; do sleep 0.1; done"
        self.run(f"pid=$(cat /run/{name}.pid); kill -9 $pid; {until_gone}")
