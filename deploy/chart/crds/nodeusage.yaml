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
          description: What the agent has measured on the Node of this name.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            status:
              type: object
              properties:
                measuredAt: { description: It counts for 180 seconds., type: string, format: date-time }
                windowSeconds: { description: That the statistics are of., type: integer, format: int64, minimum: 0 }
                mean:
                  description: The node's use. With tiers, that of batch pods is left out.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                p50:
                  description: Its 50th percentile.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                p90:
                  description: Its 90th percentile.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                p95:
                  description: Its 95th percentile.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                p99:
                  description: Its 99th percentile.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                mid:
                  description: The capacity of the mid tier.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                batch:
                  description: The capacity of the batch tier.
                  type: object
                  properties:
                    cpuMilli: { type: integer, format: int64, minimum: 0 }
                    memoryBytes: { type: integer, format: int64, minimum: 0 }
                evict:
                  description: The UIDs of tier pods that have to go for want of memory.
                  type: array
                  maxItems: 1024
                  items: { type: string, maxLength: 63 }
                pods:
                  description: Those with GPUs, and the five largest by CPU and by memory.
                  type: array
                  maxItems: 1024
                  items:
                    type: object
                    properties:
                      uid: { type: string, maxLength: 63 }
                      cpuMilli: { type: integer, format: int64, minimum: 0 }
                      memoryBytes: { type: integer, format: int64, minimum: 0 }
                      gpu:
                        description: Of all its GPUs together, over the last day.
                        type: object
                        properties:
                          observedSeconds: { type: integer, format: int64 }
                          meanMilli: { type: integer, format: int64 }
                          peakMilli: { type: integer, format: int64 }
                          peakMemoryMiB: { type: integer, format: int64 }
                          history:
                            description: The mean of each hour, oldest first.
                            type: array
                            maxItems: 48
                            items: { type: integer, format: int64 }
