"""Drivers in a root: NVIDIA's real one from Debian's packages, or Kerf's stand-ins in its place."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from local_cluster.processes import Daemon, eventually
from support.project import missing
from support.node.tenants import LIBRARIES

HOOK = Path(__file__).with_name("nvidia_cdi_hook.sh")
MULTIARCH = "usr/lib/x86_64-linux-gnu"
PACKAGED_LIBRARIES = f"{MULTIARCH}/nvidia/current"


def fetched(variable, file):
    folder = Path(os.environ.get(variable, "/nowhere"))
    if not (folder / file).exists():
        missing(f"{file} is not in {folder}; set {variable}")
    return folder


def debian_driver():
    """The folder into which the packages were unpacked."""
    return fetched("KERF_DRIVER_ROOT", f"{PACKAGED_LIBRARIES}/libcuda.so.1")


def debian_driver_version():
    library = debian_driver() / PACKAGED_LIBRARIES / "libcuda.so.1"
    return library.resolve().name.removeprefix("libcuda.so.")


def lay_out(root, files):
    """`files` has by path the bytes or text of a file, or "-> TARGET" for a link."""
    for name, contents in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, bytes):
            path.write_bytes(contents)
        elif contents.startswith("-> "):
            path.symlink_to(contents[3:])
        else:
            path.write_text(contents)
    return root


def install_debian_driver(root):
    """With the links that Debian's alternatives add, which are absolute."""
    shutil.copytree(debian_driver() / "usr", root / "usr", symlinks=True, dirs_exist_ok=True)
    targets = {f"{MULTIARCH}/{name}": f"{PACKAGED_LIBRARIES}/{name}"
               for name in ("libcuda.so.1", "libnvidia-ml.so.1")}  # fmt: skip
    targets["usr/bin/nvidia-smi"] = "usr/lib/nvidia/current/nvidia-smi"
    for path, target in targets.items():
        alternative = f"etc/alternatives/nvidia--{Path(path).name}"
        lay_out(root, {path: f"-> /{alternative}", alternative: f"-> /{target}"})
    return root


def install_stand_in_driver(root, version):
    """For an agent without --emulate. It needs the variables KERF_EMULATE and KERF_CUDA_*."""
    shutil.rmtree(root / "usr/lib64", ignore_errors=True)
    for name in ("libcuda", "libnvidia-ml"):
        file = f"{name}.so.{version}"
        contents = (LIBRARIES / f"{name}.so.1").read_bytes()
        lay_out(root / "usr/lib64", {file: contents, f"{name}.so.1": f"-> {file}"})
    return lay_out(root, {f"dev/nvidia{name}": "" for name in ("ctl", "-uvm", "0", "1", "2", "3")})


def make_nvml_unloadable(root):
    """A C++ library is never unloaded, unlike NVIDIA's. So an empty one goes in front of it."""
    file = (root / "usr/lib64/libnvidia-ml.so.1").resolve()
    link = f"-Wl,--no-as-needed,-rpath,{LIBRARIES}"
    subprocess.run(
        ["gcc", "-shared", "-o", file, link, LIBRARIES / "libnvidia-ml.so.1"], check=True
    )


@contextlib.contextmanager
def mps_daemon(folder):
    """NVIDIA's own, which needs no GPU. It is killed at the end, and so leaves its socket."""
    pipe = folder / "pipe"
    pipe.mkdir(parents=True, exist_ok=True)
    program = debian_driver() / "usr/bin/nvidia-cuda-mps-control"
    variables = {"CUDA_MPS_PIPE_DIRECTORY": str(pipe), "CUDA_MPS_LOG_DIRECTORY": str(folder)}
    daemon = Daemon([program, "-f"], folder / "daemon.log", env=variables)

    def answers():
        options = {"input": b"get_server_list\n", "capture_output": True}
        return subprocess.run([program], env=variables, **options).returncode == 0

    try:
        eventually(answers, "the MPS control daemon")
        yield daemon
    finally:
        daemon.kill()
