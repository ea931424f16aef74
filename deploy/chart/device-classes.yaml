# The chart installs these where the cluster has resource.k8s.io/v1. Without Helm, apply this file.
#
# heldByPlugin keeps a scheduler that knows only of claims off the GPUs of the device plugin's pods.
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
