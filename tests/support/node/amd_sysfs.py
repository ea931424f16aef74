"""Writes the part of sysfs that describes AMD's GPUs."""

import shutil

MOST_PARTITIONS = 8


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def _properties(path, **values):
    _write(path / "properties", "\n".join(f"{name} {value}" for name, value in values.items()))


def address_of(gpu):
    return f"0000:{0x05 + 0x10 * gpu:02x}:00.0"


class AmdSysfs:
    """`modes` has the compute partition of each MI300X. `hives` lists the GPUs that XGMI joins."""

    def __init__(self, root, modes, hives=()):
        shutil.rmtree(root, ignore_errors=True)
        self.root = root
        self.nodes = root / "class/kfd/kfd/topology/nodes"
        self.kfd_nodes = {}  # A device's id to its folder in the KFD topology.
        _write(root / "module/amdgpu/version", "6.10.5")
        (root / "module/amdgpu/drivers/pci:amdgpu/module").mkdir(parents=True)
        _properties(self.nodes / "0", cpu_cores_count=64, simd_count=0, drm_render_minor=0)
        for gpu, mode in enumerate(modes):
            self._add_gpu(gpu, mode)
        for hive in hives:
            for gpu in hive:
                for link, other in enumerate(one for one in hive if one != gpu):
                    peer = self.kfd_nodes[address_of(other)].name
                    folder = self.kfd_nodes[address_of(gpu)] / f"io_links/{link + 1}"
                    _properties(folder, type=11, node_to=peer)

    def pci(self, gpu):
        return self.root / "module/amdgpu/drivers/pci:amdgpu" / address_of(gpu)

    def _add_gpu(self, gpu, mode):
        partitions = {"SPX": 1, "DPX": 2, "QPX": 4, "CPX": 8}[mode]
        _write(self.pci(gpu) / "numa_node", gpu // 2)
        _write(self.pci(gpu) / "current_compute_partition", mode)
        _write(self.pci(gpu) / "current_memory_partition", "NPS4" if mode == "CPX" else "NPS1")
        _write(self.pci(gpu) / "ras/umc_err_count", "ue: 0\nce: 0")
        first = MOST_PARTITIONS * gpu
        _write(self.root / f"class/drm/card{first}/device/product_name", "AMD Instinct MI300X OAM")
        for part in range(MOST_PARTITIONS):
            name = f"amdgpu_xcp_{7 * gpu + part - 1}" if part else address_of(gpu)
            folder = self.root / "devices/platform" / name if part else self.pci(gpu)
            for entry in (f"card{first + part}", f"renderD{128 + first + part}"):
                (folder / "drm" / entry).mkdir(parents=True)
            if part >= partitions:
                continue
            node = self.kfd_nodes[name] = self.nodes / str(len(self.kfd_nodes) + 1)
            _properties(
                node,
                simd_count=1216 // partitions,
                simd_per_cu=4,
                device_id=0x74A1,
                domain=0,
                location_id=(0x05 + 0x10 * gpu) << 8 | part,
                drm_render_minor=128 + first + part,
                unique_id=2**63 + gpu,
            )
            _write(node / "gpu_id", 1000 + first + part)
            _properties(node / "mem_banks/0", size_in_bytes=(192 << 30) // partitions)
            _properties(node / "io_links/0", type=2, node_to=0)
