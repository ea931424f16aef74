"""Emulated GPUs with MIG, and the state that their driver keeps."""

import json

from support.node.tenants import GPUS

H100 = {"product": "NVIDIA H100 80GB HBM3", "memoryMiB": 81559, "computeCapability": "9.0"}
A100 = {"product": "NVIDIA A100-SXM4-40GB", "memoryMiB": 40960, "computeCapability": "8.0"}
A30 = {"product": "NVIDIA A30", "memoryMiB": 24576, "computeCapability": "8.0"}


class MigCards:
    def __init__(self, machine, *cards):
        self.machine, self.file = machine, machine.folder / "mig-state.json"
        self.cards = [{"uuid": uuid, "migCapable": True, **one} for uuid, one in zip(GPUS, cards)]
        self.change(0)

    def change(self, index, **fields):
        self.cards[index] |= fields
        self.machine.set_gpus(self.cards, migState=str(self.file))

    def state(self, index=0):
        gpus = json.loads(self.file.read_text())["gpus"] if self.file.exists() else {}
        return gpus.get(GPUS[index], {})

    def instances(self, index=0):
        return sorted(
            (one["profile"], one["start"]) for one in self.state(index).get("instances", [])
        )

    def create_by_hand(self, profile, start):
        made = {"on": True, "instances": [{"profile": profile, "start": start, "id": 1}]}
        self.machine.write(self.file.name, json.dumps({"version": 1, "gpus": {GPUS[0]: made}}))
