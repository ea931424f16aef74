"""Prints the manifest of an emulated node. scripts/emulated-node runs this."""

import argparse
import json
from collections.abc import Iterable

from local_cluster.control_plane import Object
from local_cluster.emulated_nodes import A100, EMULATOR, RTX_3090, T4, emulated_node


def mig_profile(name: str, compute: int, size: int, starts: Iterable[int]) -> Object:
    """`compute` is in sevenths of the GPU, and `size` in eighths of its memory."""
    return {
        "name": name,
        "milli": 1000 * compute // 7,
        "memoryMiB": 10048 * size,
        "placements": {str(start): (2**size - 1) << start for start in starts},
    }


H100 = {
    "product": "NVIDIA H100 80GB HBM3",
    "memoryMiB": 81559,
    "computeCapability": "9.0",
    "migCapable": True,
    "migProfiles": [
        mig_profile("1g.10gb", 1, 1, range(7)),
        mig_profile("1g.20gb", 1, 2, (0, 2, 4, 6)),
        mig_profile("2g.20gb", 2, 2, (0, 2, 4)),
        mig_profile("3g.40gb", 3, 4, (0, 4)),
        mig_profile("4g.40gb", 4, 4, (0,)),
        mig_profile("7g.80gb", 7, 8, (0,)),
    ],
}
MI300X = {"product": "AMD Instinct MI300X", "memoryMiB": 196608, "vendor": "amd"}
MODELS = {"a100": A100, "h100": H100, "mi300x": MI300X, "rtx3090": RTX_3090, "t4": T4}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/emulated-node",
        description="Prints an emulated Node, for the playground or the simulator. An h100 "
        "creates MIG instances on demand, and an mi300x is AMD's.",
        epilog="Example: scripts/emulated-node h100-0 h100 | kubectl create -f -",
    )
    parser.add_argument("name")
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--gpus", type=int, choices=range(1, 9), default=8, help="default: 8")
    given = parser.parse_args()
    if not EMULATOR.exists():
        parser.error("the emulated nodes are not built. Run scripts/playground or scripts/build")
    cards = [MODELS[given.model]] * given.gpus
    print(json.dumps(emulated_node(given.name, cards, "east", dra=True)))


if __name__ == "__main__":
    main()
