# One pod for each way of requesting GPUs. The webhook sends them to Kerf. Without the webhook, add
# schedulerName: kerf to each.
apiVersion: v1
kind: Pod
metadata:
  name: quarter
  annotations:
    kerf.dev/gpu-models: "A100|H100"
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: { kerf.dev/gpu-milli: 250 }
---
apiVersion: v1
kind: Pod
metadata:
  name: ten-gib
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: { kerf.dev/gpu-milli: 100, kerf.dev/gpu-memory: 10240 }
---
apiVersion: v1
kind: Pod
metadata:
  name: three-3070s
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: { nvidia.com/gpu-3070: 3 }
---
apiVersion: v1
kind: Pod
metadata:
  name: written-for-hami
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: { nvidia.com/gpu: 2, nvidia.com/gpumem: 3000, nvidia.com/gpucores: 30 }
---
apiVersion: v1
kind: Pod
metadata:
  name: too-large
spec:
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: { nvidia.com/gpu: 16 }
