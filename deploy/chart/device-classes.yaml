# The DeviceClasses of Kerf's DRA driver. The chart installs them if the cluster serves
# resource.k8s.io/v1. Without Helm, apply this file.
#
# The test of heldByPlugin excludes GPUs that pods hold through the device plugin, which a scheduler
# that tracks only claims would take to be free.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.kerf.dev
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == 'gpu.kerf.dev' &&
          device.attributes['gpu.kerf.dev'].type == 'gpu' &&
          device.attributes['gpu.kerf.dev'].healthy &&
          !device.attributes['gpu.kerf.dev'].heldByPlugin
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: mig.kerf.dev
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == 'gpu.kerf.dev' &&
          device.attributes['gpu.kerf.dev'].type == 'mig' &&
          device.attributes['gpu.kerf.dev'].healthy &&
          !device.attributes['gpu.kerf.dev'].heldByPlugin
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: amdgpu.kerf.dev
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == 'gpu.kerf.dev' &&
          device.attributes['gpu.kerf.dev'].type == 'amdgpu' &&
          device.attributes['gpu.kerf.dev'].healthy &&
          !device.attributes['gpu.kerf.dev'].heldByPlugin
