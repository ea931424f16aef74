"""test_memory.py runs this under the library, with a 1024 MiB share of the first GPU only.

ctypes finds each function with dlsym(). Every test must leave the account at zero.
"""

import ctypes
import os
import struct
import subprocess
from ctypes import byref, c_size_t, c_uint64, c_void_p

import pytest

MIB = 1 << 20
OUT_OF_MEMORY = 2
FLOATS, ON_DEVICE, ON_HOST = 0x20, 1, 2
library = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments, status=0):
    wide = [c_uint64(one) if isinstance(one, int) else one for one in arguments]
    assert getattr(library, name)(*wide) == status, name


def made(name, *arguments, status=0):
    result = c_uint64()
    call(name, byref(result), *arguments, status=status)
    return result.value


def used():
    free, total = c_size_t(), c_size_t()
    call("cuMemGetInfo_v2", byref(free), byref(total))
    return (total.value - free.value) / MIB


def place(kind=ON_DEVICE, device=0):
    return struct.pack("4i72x", 1, 0, kind, device)


@pytest.fixture(autouse=True)
def context():
    context = made("cuDevicePrimaryCtxRetain", 0)
    call("cuCtxSetCurrent", context)
    yield context
    call("cuCtxSynchronize")
    call("cuDeviceGraphMemTrim", 0)
    assert used() == 0
    call("cuDevicePrimaryCtxRelease_v2", 0)


def test_the_last_byte_can_be_had_and_no_more():
    most = made("cuMemAlloc_v2", 1024 * MIB - 1)
    made("cuMemAlloc_v2", 2, status=OUT_OF_MEMORY)
    last = made("cuMemAllocManaged", 1, 1)
    for address in (most, last):
        call("cuMemFree_v2", address)


def test_sizes_that_overflow_are_out_of_memory():
    made("cuMemAlloc_v2", 2**64 - 1, status=OUT_OF_MEMORY)
    made("cuMemAllocPitch_v2", byref(c_size_t()), 2**40, 2**24, 4, status=OUT_OF_MEMORY)
    made("cuArray3DCreate_v2", struct.pack("3Q4I", *[2**22] * 3, FLOATS, 4, 0, 0), status=2)


def test_the_drivers_own_errors_come_through_and_cost_nothing():
    made("cuMemAlloc_v2", 0, status=1)
    call("cuMemAlloc_v2", None, MIB, status=1)
    call("cuMemFree_v2", 12345, status=1)
    made("cuArrayCreate_v2", struct.pack("2Q2I", 1024, 1024, 1, 1), status=801)
    made("cuMemAlloc", MIB, status=801)


def test_pitched_memory_counts_with_the_pitch_that_the_driver_chose():
    address = made("cuMemAllocPitch_v2", byref(c_size_t()), 100, 1024 * 600, 4)
    assert used() == 600
    made("cuMemAllocPitch_v2", byref(c_size_t()), 100, 1024 * 600, 4, status=OUT_OF_MEMORY)
    call("cuMemFree_v2", address)


def test_a_mipmap_counts_all_its_levels():
    array = made("cuMipmappedArrayCreate", struct.pack("3Q4I", 4096, 4096, 0, FLOATS, 4, 0, 0), 3)
    assert used() == 256 + 64 + 16
    call("cuMipmappedArrayDestroy", array)


def test_a_block_counts_until_its_last_handle_and_mapping_are_gone():
    blocks = [made("cuMemCreate", 100 * MIB, place(), 0) for _ in range(3)]
    for position, block in zip((1, 2, 4), blocks):
        call("cuMemMap", position * 100 * MIB, 100 * MIB, 0, block, 0)
        call("cuMemRelease", block)
    assert used() == 300
    again = made("cuMemRetainAllocationHandle", 100 * MIB)
    call("cuMemUnmap", 100 * MIB, 400 * MIB)
    assert used() == 100
    call("cuMemRelease", again)


def test_memory_of_the_host_and_of_another_gpu_is_not_counted():
    for where in (place(ON_HOST), place(device=1)):
        call("cuMemRelease", made("cuMemCreate", 2048 * MIB, where, 0))


def test_a_pool_counts_with_what_it_keeps_and_is_trimmed_for_room():
    pool = made("cuMemPoolCreate", place())
    call("cuMemPoolSetAttribute", pool, 4, byref(c_uint64(2**64 - 1)))
    for _ in range(2):
        call("cuMemFreeAsync", made("cuMemAllocFromPoolAsync", 800 * MIB, pool, None), None)
        call("cuStreamSynchronize", None)
        assert used() == 800
    call("cuMemFree_v2", made("cuMemAlloc_v2", 900 * MIB))
    assert used() == 0
    survivor = made("cuMemAllocFromPoolAsync_ptsz", 10 * MIB, pool, None)
    call("cuMemPoolDestroy", pool)
    assert used() == 10
    call("cuMemFree_v2", survivor)


def test_a_pool_that_grows_past_the_limit_is_refused():
    plain = made("cuMemAlloc_v2", 1023 * MIB)
    made("cuMemAllocAsync", 1, None, status=OUT_OF_MEMORY)
    call("cuMemFree_v2", plain)


def test_a_captured_graph_counts_the_most_that_it_has_at_once():
    nanos = c_uint64(1000)
    arguments = (c_void_p * 1)(ctypes.addressof(nanos))

    def launch(stream):
        for _ in range(300):
            call("cuLaunchKernel", None, *[1] * 7, stream, arguments, None)

    call("cuStreamBeginCapture_v2", 7, 0)
    for _ in range(5):
        address = made("cuMemAllocAsync", 600 * MIB, 7)
        # Timing launches, on the capturing stream or another, must not invalidate the capture.
        launch(7), launch(8)
        call("cuMemFreeAsync", address, 7)
    graph = c_uint64()
    call("cuStreamEndCapture", 7, byref(graph))
    assert used() == 0
    ready = made("cuGraphInstantiateWithParams", graph, None)
    made("cuGraphInstantiate_v2", graph, None, None, 0, status=OUT_OF_MEMORY)
    call("cuGraphLaunch", ready, 7)
    call("cuGraphExecDestroy", ready)
    assert used() == 600


@pytest.mark.parametrize("end", ["cuCtxDestroy_v2", "cuDevicePrimaryCtxReset_v2", "release"])
def test_a_context_takes_its_memory_along_but_not_a_pools(context, end):
    made("cuMemAlloc_v2", 500 * MIB)
    pooled = made("cuMemAllocAsync", 100 * MIB, None)
    if end == "release":
        made("cuDevicePrimaryCtxRetain", 0)
        call("cuDevicePrimaryCtxRelease_v2", 0)
        assert used() == 600
        call("cuDevicePrimaryCtxRelease_v2", 0)
        made("cuDevicePrimaryCtxRetain", 0)
    else:
        call(end, context if "Destroy" in end else 0)
    assert used() == 100
    call("cuMemFreeAsync", pooled, None)


@pytest.mark.parametrize("version, flags", [(11030, 0), (13000, 0), (13000, 2)])
def test_get_proc_address_gives_the_librarys_functions_in_the_right_version(version, flags):
    ours = ctypes.CDLL(os.environ["LD_PRELOAD"])
    suffix = "_ptsz" if flags else ""
    expected = {
        "cuMemAlloc": ours.cuMemAlloc_v2,
        "cuMemAllocAsync": getattr(ours, "cuMemAllocAsync" + suffix),
        "cuGraphLaunch": getattr(ours, "cuGraphLaunch" + suffix),
        "cuGetProcAddress": ours.cuGetProcAddress_v2 if version > 12000 else ours.cuGetProcAddress,
        "cuInit": library.cuInit,
        "cuNothing": None,
    }
    for name, function in expected.items():
        found = c_void_p()
        call("cuGetProcAddress_v2", name.encode(), byref(found), version, flags, None)
        assert found.value == ctypes.cast(function, c_void_p).value, name


def test_nvml_reports_the_share_of_the_one_gpu_and_all_of_the_other():
    nvml = ctypes.CDLL("libnvidia-ml.so.1")
    assert nvml.nvmlInit_v2() == 0
    address = made("cuMemAlloc_v2", 24 * MIB)
    for index, (total, taken) in enumerate([(1024, 24), (8192, 0)]):
        gpu, plain, detailed = c_void_p(), (c_uint64 * 3)(), (c_uint64 * 5)()
        assert nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(gpu)) == 0
        assert nvml.nvmlDeviceGetMemoryInfo(gpu, plain) == 0
        assert nvml.nvmlDeviceGetMemoryInfo_v2(gpu, detailed) == 0
        assert [one // MIB for one in plain] == [total, total - taken, taken]
        assert [one // MIB for one in detailed[1:]] == [total, 0, total - taken, taken]
        assert made("cuDeviceTotalMem_v2", index) == total * MIB
    call("cuMemFree_v2", address)


def test_a_forked_child_has_an_account_of_its_own_which_ends_with_it():
    address = made("cuMemAlloc_v2", 600 * MIB)
    if (child := os.fork()) == 0:
        call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", 0))
        statuses = [library.cuMemAlloc_v2(byref(c_uint64()), c_size_t(400 * MIB)) for _ in "ab"]
        os._exit(statuses != [0, OUT_OF_MEMORY])
    assert os.waitpid(child, 0)[1] == 0
    subprocess.run(["true"], check=True)
    assert used() == 600
    call("cuMemFree_v2", address)
