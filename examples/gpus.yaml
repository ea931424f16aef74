# The GPUs of a workstation, for `kerf-agent --emulate`: one RTX 3090 and three RTX 3070s.
version: 1
gpus:
  - { product: NVIDIA GeForce RTX 3090, memoryMiB: 24576, computeCapability: "8.6" }
  - { product: NVIDIA GeForce RTX 3070, memoryMiB: 8192, computeCapability: "8.6" }
  - { product: NVIDIA GeForce RTX 3070, memoryMiB: 8192, computeCapability: "8.6" }
  - { product: NVIDIA GeForce RTX 3070, memoryMiB: 8192, computeCapability: "8.6" }
