apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeusages.kerf.dev
spec:
  group: kerf.dev
  scope: Cluster
  names:
    kind: NodeUsage
    listKind: NodeUsageList
    plural: nodeusages
    singular: nodeusage
    shortNames: [knu]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: CPU, type: integer, jsonPath: .status.mean.cpuMilli }
        - { name: Memory, type: integer, jsonPath: .status.mean.memoryBytes }
        - { name: Batch-CPU, type: integer, jsonPath: .status.batch.cpuMilli }
        - { name: Mid-CPU, type: integer, jsonPath: .status.mid.cpuMilli }
        - { name: Measured, type: date, jsonPath: .status.measuredAt }
      schema:
        openAPIV3Schema:
          description: >-
            A NodeUsage holds what the agent has measured on the Node of the same name. Only that
            agent writes it.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            status:
              description: The latest measurements.
              type: object
              properties:
                measuredAt:
                  description: >-
                    When the last sample was taken. The measurements are ignored once they are 180
                    seconds old.
                  type: string
                  format: date-time
                windowSeconds:
                  description: The length of the window of recent samples that the statistics cover.
                  type: integer
                  format: int64
                  minimum: 0
                mean:
                  description: >-
                    The node's mean use over the window. With tiers, the use of batch pods is left
                    out here, in the percentiles and in `pods`.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                p50:
                  description: The 50th percentile of the node's use over the window.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                p90:
                  description: The 90th percentile of the node's use over the window.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                p95:
                  description: The 95th percentile of the node's use over the window.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                p99:
                  description: The 99th percentile of the node's use over the window.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                mid:
                  description: The capacity that the node offers to the mid tier.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                batch:
                  description: The capacity that the node offers to the batch tier.
                  type: object
                  properties:
                    cpuMilli:
                      description: CPU in thousandths of a core.
                      type: integer
                      format: int64
                      minimum: 0
                    memoryBytes:
                      description: Memory in bytes.
                      type: integer
                      format: int64
                      minimum: 0
                evict:
                  description: >-
                    The UIDs of the mid and batch pods that the scheduler should evict because the
                    node is short of memory.
                  type: array
                  maxItems: 1024
                  items: { type: string, maxLength: 63 }
                pods:
                  description: >-
                    The use of each pod that has GPUs, of the five largest other pods by CPU, and of
                    five more by memory.
                  type: array
                  maxItems: 1024
                  items:
                    type: object
                    properties:
                      uid: { description: The pod's UID., type: string, maxLength: 63 }
                      cpuMilli:
                        description: The pod's mean CPU use, in thousandths of a core.
                        type: integer
                        format: int64
                        minimum: 0
                      memoryBytes:
                        description: The pod's mean memory use, in bytes.
                        type: integer
                        format: int64
                        minimum: 0
                      gpu:
                        description: The pod's use of all its GPUs together, over the last day.
                        type: object
                        properties:
                          observedSeconds:
                            description: How long the pod's GPU use has been measured for.
                            type: integer
                            format: int64
                          meanMilli:
                            description: The mean use of GPU compute, in thousandths of a GPU.
                            type: integer
                            format: int64
                          recentMilli:
                            description: The mean use within the window, in thousandths of a GPU.
                            type: integer
                            format: int64
                          idleSeconds:
                            description: For how long every sample has shown the GPUs as idle.
                            type: integer
                            format: int64
                          peakMilli:
                            description: The peak use of GPU compute, in thousandths of a GPU.
                            type: integer
                            format: int64
                          peakMemoryMiB:
                            description: The peak use of GPU memory, in MiB.
                            type: integer
                            format: int64
                          history:
                            description: >-
                              The mean use of GPU compute in each hour, in thousandths of a GPU,
                              oldest first.
                            type: array
                            maxItems: 48
                            items: { type: integer, format: int64 }
