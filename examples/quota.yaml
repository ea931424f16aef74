# Kubernetes counts each resource name separately, so a quota has to limit every name by which a GPU
# can be requested. This team may hold 4 GPUs of any model, 2 more that are 3070s, and shares that
# add up to 2 GPUs: 8 in all. List every model that your nodes offer.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: gpus
spec:
  hard:
    requests.nvidia.com/gpu: 4
    requests.nvidia.com/gpu-3070: 2
    requests.nvidia.com/gpu-3090: 0
    requests.kerf.dev/gpu-milli: 2000
    # A share can request a lot of memory with little compute, so limit both names for memory too.
    requests.kerf.dev/gpu-memory: 49152
    requests.kerf.dev/gpu-memory-milli: 2000
