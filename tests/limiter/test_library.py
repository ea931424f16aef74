"""libkerf-limit.so against NVIDIA's headers, an old glibc, and programs that use no CUDA."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.node.centos_image import compile_for_old_glibc, run_in_root
from support.node.drivers import fetched, lay_out
from support.project import AGENT, ROOT
from support.node.tenants import LIMIT

SUSPECT = "Alloc|Create|Launch|Instantiate|Upload|Map|Load|Import|IpcOpen|Reserve|Retain|Regist"
# The calls whose names suggest that they take memory or time, by why they are not intercepted.
NOT_COUNTED = {
    "is the host's memory or time": "cuMemAllocHost|cuMemHost(Alloc|Register)|cuLaunchHostFunc",
    "only queries or releases": r"cu\w+Get\w+|cuFuncIsLoaded",
    "is charged to whoever allocated it": r"cu\w*(Import|IpcOpen)\w+|cuMemMapArrayAsync",
    "is another API's memory": r"cuGraphicsMapResources|cuGraphicsResourceSetMapFlags",
    "is charged with its graph": "cuGraph(AddMemAllocNode|Upload|Create|ConditionalHandleCreate)",
    "is in the context's flat charge": r"cu(Green)?Ctx\w*Create|cu(Module|Library|Func)Load\w*",
    "has next to no memory": "cu(Stream|Event|Link|Multicast|(Tex|Surf)Object|TexRef|UserObject)"
    r"Create\w*|cuMemAddressReserve|cu\w*UserObject\w*|cuTensorMap\w+|cu\w+Register\w+",
}


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def headers():
    return fetched("KERF_CUDA_INCLUDE", "cuda.h")


def test_the_declarations_are_nvidias(headers):
    listing = (
        '#include "limiter/abi/cuda_api.h"\n#define X(s, n, v, ...) @s n v@\nKERF_CUDA_FUNCTIONS(X)'
    )
    compiler = ["g++", "-std=c++20", "-w", "-I", ROOT / "src", "-I", headers]
    text = output_of(*compiler, "-E", "-xc++", "-", input=listing)
    types = [
        f"-DTYPE_OF_{symbol}=PFN_{name}_v{version}{'_ptsz' * symbol.endswith('_ptsz')}"
        for symbol, name, version in re.findall(r"@(\w+) (\w+) (\d+)@", text)
    ]
    output_of(*compiler, *types, "-fsyntax-only", Path(__file__).with_name("cuda_conformance.cpp"))


def test_every_call_that_could_allocate_or_launch_is_caught_or_has_a_reason(headers):
    text = output_of("gcc", "-E", "-D__CUDA_API_VERSION_INTERNAL", headers / "cuda.h")
    declared = set(re.findall(r"CUresult\s+(cu\w+)\s*\(", text))
    caught = set(re.findall(r" T (cu\w+)", output_of("nm", "-D", LIMIT)))
    assert len(declared) > 500 and caught <= declared

    def plain(symbol):
        return re.sub(r"(_v\d+)?(_pt[sd][sz])?$", "", symbol)

    excused = "|".join(NOT_COUNTED.values())
    suspects = {one for one in declared - caught if re.search(SUSPECT, one)}
    assert {one for one in suspects if not re.fullmatch(excused, plain(one))} == set()
    # Detects a new version of an intercepted call. The old versions listed here are 32-bit calls
    # that allocate nothing.
    other_versions = {one for one in declared - caught if plain(one) in map(plain, caught)}
    assert other_versions == {"cuDeviceTotalMem", "cuMemFree", "cuMemGetInfo"}


OLD_DRIVER = """#include <string.h>
int cuCtxGetDevice(int* device) { return *device = 0; }
int cuDeviceGetUuid(char* uuid, int device) { memset(uuid, 0x11, 16); return 0; }
int cuMemAlloc_v2(unsigned long* address, unsigned long bytes) { *address = bytes; return 0; }
"""
OLD_PROGRAM = """#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>
int main() {
  int (*take)(unsigned long*, unsigned long) = dlsym(dlopen("libcuda.so.1", 2), "cuMemAlloc_v2");
  unsigned long address;
  int first = take(&address, 1000 << 20);
  printf("%s %d %d", gnu_get_libc_version(), first, take(&address, 100 << 20));
}
"""


def test_it_limits_a_program_on_glibc_2_17_with_no_cxx_runtime(host):
    compile_for_old_glibc(OLD_DRIVER, host.folder / "libcuda.so.1", "-shared", "-fPIC")
    compile_for_old_glibc(OLD_PROGRAM, host.folder / "old", "-ldl")
    gpu = "GPU-11111111-1111-1111-1111-111111111111"
    (host.folder / "gpus" / gpu).mkdir()
    assert run_on_old_glibc(host, "old", gpu) == "2.17 0 2"


def run_on_old_glibc(host, program, gpu):
    system = fetched("KERF_OLD_SYSROOT", "lib64/libc.so.6")
    variables = host.tenant("a", gpu=gpu).variables | {"LD_BIND_NOW": "1"}
    (loader,) = (system / "lib64").glob("ld-linux*")
    command = [loader, "--library-path", f"{system}/lib64:{host.folder}", host.folder / program]
    return output_of(*command, env=variables)


LINKED_PROGRAM = """#include <stdio.h>
int cuMemAlloc_v2(unsigned long*, unsigned long);
int main() {
  unsigned long address;
  int first = cuMemAlloc_v2(&address, 1000 << 20);
  printf("%d %d", first, cuMemAlloc_v2(&address, 100 << 20));
}
"""


def test_it_limits_a_program_on_glibc_2_17_that_has_not_loaded_libdl(host):
    driver = host.folder / "libcuda.so.1"
    compile_for_old_glibc(OLD_DRIVER, driver, "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
    compile_for_old_glibc(LINKED_PROGRAM, host.folder / "linked", driver)
    gpu = "GPU-11111111-1111-1111-1111-111111111111"
    (host.folder / "gpus" / gpu).mkdir()
    assert run_on_old_glibc(host, "linked", gpu) == "0 2"


@pytest.mark.parametrize("glibc", ["2.17", "this machine's"])
def test_programs_start_in_an_image_that_has_only_libc(tmp_path, glibc):
    source = '#include <stdio.h>\nint main() { puts("started"); }'
    if glibc == "2.17":
        compile_for_old_glibc(source, tmp_path / "program")
        folder = fetched("KERF_OLD_SYSROOT", "lib64/libc.so.6") / "lib64"
    else:
        output_of("gcc", "-xc", "-", "-o", tmp_path / "program", input=source)
        folder = Path(output_of("gcc", "-print-file-name=libc.so.6").strip()).parent
    (tmp_path / "lib64").mkdir()
    (loader,) = folder.glob("ld-linux*")
    for file in (loader, folder / "libc.so.6", LIMIT):
        shutil.copy(file, tmp_path / "lib64")
    lay_out(tmp_path, {"lib": "-> lib64", "etc/ld.so.preload": f"/lib64/{LIMIT.name}\n"})
    result = run_in_root(tmp_path, "/program")
    assert (result.stdout, result.stderr) == ("started\n", "")


# This interposer is loaded after the library. If the library's dlsym() resolved RTLD_NEXT relative
# to the library instead of the caller, the interposer would find itself.
ANOTHER_INTERPOSER = """#define _GNU_SOURCE
#include <dlfcn.h>
int getuid(void) {
  int (*next)(void) = dlsym(RTLD_NEXT, "getuid");
  return next == getuid ? 1 : 4242;
}
"""


def test_other_programs_and_interposers_work_as_ever(host):
    other = host.folder / "other.so"
    output_of("gcc", "-shared", "-fPIC", "-xc", "-", "-o", other, input=ANOTHER_INTERPOSER)
    variables = host.tenant("a").variables | {"LD_PRELOAD": f"{LIMIT} {other}"}
    assert output_of("id", "-ru", env=variables) == "4242\n"


def test_the_check_of_a_machine_passes_on_the_fake_driver_and_can_fail(tmp_path):
    def check(gpus, *flags):
        command = [AGENT, "check", "--emulate", gpus, "--seconds=0", "-o", "json", *flags]
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        result = subprocess.run(command, capture_output=True, text=True, env=variables)
        checks = json.loads(result.stdout or "{}").get("checks", [])
        return result.returncode, {one["check"]: one["result"] for one in checks}

    status, results = check(ROOT / "examples/gpus.yaml", "--gpu=1")
    assert status == 0 and list(results.values()).count("passed") == 16, results
    assert check(ROOT / "examples/gpus.yaml", "--gpu=4") == (2, {})
    assert not list(tmp_path.iterdir())
    # CUDA's UUIDs are binary, so CUDA and NVML disagree about this GPU's UUID.
    odd = tmp_path / "odd.json"
    odd.write_text(json.dumps([{"uuid": "GPU-odd", "product": "Tesla T4", "memoryMiB": 15360}]))
    status, results = check(odd)
    assert (status, results["allocation"], results["plain memory"]) == (1, "failed", "failed")
