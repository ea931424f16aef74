# Three groups to rent nodes from: large and small GPU nodes, and nodes without GPUs.
apiVersion: kerf.dev/v1alpha1
kind: NodeGroup
metadata: { name: a100 }
spec:
  nodeLabels: { eks.amazonaws.com/nodegroup: a100 }
  maxNodes: 20
  pricePerHour: 32
  template:
    metadata:
      labels: { nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB, nvidia.com/gpu.memory: "81920" }
    status:
      allocatable: { cpu: 94, memory: 1100Gi, nvidia.com/gpu: 8 }
---
apiVersion: kerf.dev/v1alpha1
kind: NodeGroup
metadata: { name: t4 }
spec:
  nodeLabels: { eks.amazonaws.com/nodegroup: t4 }
  maxNodes: 50
  pricePerHour: 1.2
  bootTime: 3m
  template:
    metadata:
      labels: { nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.memory: "15360" }
    status:
      allocatable: { cpu: 15, memory: 60Gi, nvidia.com/gpu: 1 }
---
apiVersion: kerf.dev/v1alpha1
kind: NodeGroup
metadata: { name: cpu }
spec:
  nodeLabels: { eks.amazonaws.com/nodegroup: cpu }
  maxNodes: 50
  pricePerHour: 0.7
  bootTime: 2m
  template:
    status:
      allocatable: { cpu: 15, memory: 60Gi }
