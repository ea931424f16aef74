# Pods that request GPUs through ResourceClaims. Use this file with kubectl apply or kerf what-if -f.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: { name: two-large }
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.kerf.dev
            count: 2
            selectors:
              - cel:
                  expression: device.capacity['gpu.kerf.dev'].memory.isGreaterThan(quantity('32Gi'))
---
apiVersion: v1
kind: Pod
metadata: { name: trainer }
spec:
  schedulerName: kerf
  resourceClaims: [{ name: gpus, resourceClaimTemplateName: two-large }]
  containers:
    - { name: main, image: "registry.k8s.io/pause:3.10", resources: { claims: [{ name: gpus }] } }
---
# The two pods below share this claim's GPU, which is a T4 if one is free, and otherwise any model.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: { name: common }
spec:
  devices:
    requests:
      - name: gpu
        firstAvailable:
          - name: t4
            deviceClassName: gpu.kerf.dev
            selectors: [{ cel: { expression: "device.attributes['gpu.kerf.dev'].model == 't4'" } }]
          - { name: any, deviceClassName: gpu.kerf.dev }
---
apiVersion: v1
kind: Pod
metadata: { name: encoder }
spec:
  schedulerName: kerf
  resourceClaims: [{ name: gpu, resourceClaimName: common }]
  containers:
    - { name: main, image: "registry.k8s.io/pause:3.10", resources: { claims: [{ name: gpu }] } }
---
apiVersion: v1
kind: Pod
metadata: { name: decoder }
spec:
  schedulerName: kerf
  resourceClaims: [{ name: gpu, resourceClaimName: common }]
  containers:
    - { name: main, image: "registry.k8s.io/pause:3.10", resources: { claims: [{ name: gpu }] } }
