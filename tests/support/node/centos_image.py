"""The files of an image with CentOS 7's glibc, CUDA's real runtime, and a program that uses it."""

import os
import shutil
import subprocess

from support.node.drivers import MULTIARCH, debian_driver, fetched, lay_out
from support.project import missing

# Without a GPU, CUDA's runtime says 100 if it has found a driver, and 35 if it has not.
PROGRAM = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdio.h>
int cudaDriverGetVersion(int*), cudaGetDeviceCount(int*);
static void show(const char* name) {
  void* library = dlopen(name, RTLD_NOW);
  struct link_map* map;
  int is_found = library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0;
  printf("%s %s\\n", name, is_found ? map->l_name : "none");
}
int main(int count, char** names) {
  printf("glibc %s\\n", gnu_get_libc_version());
  for (int i = 1; i < count; ++i) show(names[i]);
  if (count > 1) return 0;
  int version = 0, gpus = 0;
  cudaDriverGetVersion(&version);
  printf("driver %d\\n", version);
  printf("status %d\\n", cudaGetDeviceCount(&gpus));
}
"""
GLIBC = ["ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"]


def compile_for_old_glibc(source, output, *flags):
    system = fetched("KERF_OLD_SYSROOT", "lib64/libc.so.6")
    output.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", f"--sysroot={system}", f"-B{system}/usr/lib64", f"-L{system}/lib64"]
    command += ["-xc", "-", "-xnone", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)


def run_in_root(root, *command, **variables):
    enter = [shutil.which("unshare"), "--root", root, *["--map-root-user"] * (os.geteuid() != 0)]
    result = subprocess.run([*enter, *command], capture_output=True, text=True, env=variables)
    if "Operation not permitted" in result.stderr:
        missing("this test needs root or user namespaces")
    assert result.returncode == 0, result.stderr
    return result


def make_centos_image(root):
    """Its /cuda-program prints where each library that it is given is found, or what CUDA says."""
    system = fetched("KERF_OLD_SYSROOT", "lib64/libc.so.6")
    lay_out(root, {"etc/ld.so.conf": "include ld.so.conf.d/*.conf\n", "lib64": "-> usr/lib64"})
    (root / "usr/lib64").mkdir(parents=True)
    for name in (*GLIBC, "librt.so.1"):
        shutil.copy(system / "lib64" / name, root / "usr/lib64")
    runtimes = (debian_driver() / MULTIARCH).glob("libcudart.so.*")
    runtime = next(one for one in runtimes if one.is_symlink())
    shutil.copy(runtime, root / "usr/lib64")
    flags = ["-ldl", "-Wl,--allow-shlib-undefined", f"-Wl,-rpath-link,{system}/lib64"]
    compile_for_old_glibc(PROGRAM, root / "cuda-program", runtime, *flags)
    return root
