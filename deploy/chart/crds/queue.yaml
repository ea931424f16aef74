apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.kerf.dev
spec:
  group: kerf.dev
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    shortNames: [kq]
    categories: [kerf]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Parent, type: string, jsonPath: '.spec.parent' }
        - { name: Guarantee, type: string, jsonPath: '.status.guarantee.nvidia\.com/gpu' }
        - { name: Limit, type: string, jsonPath: '.spec.limit.nvidia\.com/gpu' }
        - { name: Used, type: string, jsonPath: '.status.used.nvidia\.com/gpu' }
        - { name: Borrowed, type: string, jsonPath: '.status.borrowed.nvidia\.com/gpu' }
        - { name: Waiting, type: string, jsonPath: '.status.waiting.nvidia\.com/gpu' }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: A team's part of the cluster. Queues form a tree.
          type: object
          x-kubernetes-validations:
            - rule: "!has(self.spec.parent) || self.spec.parent != self.metadata.name"
              message: a queue cannot be its own parent
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              default: {}
              properties:
                parent:
                  description: The queue above it.
                  type: string
                  maxLength: 253
                guarantee:
                  description: What it can always take back, such as cpu, nvidia.com/gpu or nvidia.com/gpu-a100.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{ type: integer }, { type: string }]
                    pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    maxLength: 40
                    minimum: 0
                limit:
                  description: What it may hold at most.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{ type: integer }, { type: string }]
                    pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    maxLength: 40
                    minimum: 0
                weight:
                  description: Its part of what nobody is guaranteed, against its siblings'.
                  type: integer
                  format: int32
                  default: 1
                  minimum: 1
                  maximum: 1000000
                lend:
                  description: Whether others may borrow its idle guarantee.
                  type: boolean
                  default: true
                namespaces:
                  description: >-
                    The namespaces that may use it, and whose pods it gets if they name no queue.
                    Without this and namespaceSelector, any may use it.
                  type: array
                  maxItems: 10000
                  items: { type: string, maxLength: 63 }
                namespaceSelector:
                  description: Further namespaces that may use it.
                  type: object
                  properties:
                    matchLabels: { type: object, additionalProperties: { type: string } }
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: { type: string }
                          operator: { type: string, enum: [In, NotIn, Exists, DoesNotExist] }
                          values: { type: array, items: { type: string } }
                minRunTime:
                  description: How long its pods run before they may be preempted. By default its parent's.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('0s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, up to 87600h
            status:
              type: object
              properties:
                guarantee:
                  description: The guarantee that holds, after any scaling.
                  type: object
                  additionalProperties: { type: string }
                used:
                  description: What its pods and reservations hold, with those of the queues under it.
                  type: object
                  additionalProperties: { type: string }
                borrowed:
                  description: What it uses beyond its guarantee.
                  type: object
                  additionalProperties: { type: string }
                waiting:
                  description: What its waiting pods ask for.
                  type: object
                  additionalProperties: { type: string }
                fairShare:
                  description: What it would hold if all that is asked for were shared out anew.
                  type: object
                  additionalProperties: { type: string }
                runningPods: { type: integer, format: int64 }
                waitingPods: { type: integer, format: int64 }
                conditions:
                  description: Ready, GuaranteeScaled and ReclaimBlocked.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
