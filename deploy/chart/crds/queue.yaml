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
        - { name: AMD-Guarantee, type: string, priority: 1, jsonPath: '.status.guarantee.amd\.com/gpu' }
        - { name: AMD-Limit, type: string, priority: 1, jsonPath: '.spec.limit.amd\.com/gpu' }
        - { name: AMD-Used, type: string, priority: 1, jsonPath: '.status.used.amd\.com/gpu' }
        - { name: AMD-Borrowed, type: string, priority: 1, jsonPath: '.status.borrowed.amd\.com/gpu' }
        - { name: AMD-Waiting, type: string, priority: 1, jsonPath: '.status.waiting.amd\.com/gpu' }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A Queue is a team's part of the cluster, with a guarantee, a limit and a weight. Queues
            form a tree, and only those without children take pods.
          type: object
          x-kubernetes-validations:
            - rule: "!has(self.spec.parent) || self.spec.parent != self.metadata.name"
              message: a queue cannot be its own parent
            - rule: >-
                !has(self.spec.maxRunTime) || !has(self.spec.defaultRunTime) ||
                duration(self.spec.defaultRunTime) <= duration(self.spec.maxRunTime)
              message: defaultRunTime cannot be above maxRunTime
            - rule: >-
                !has(self.spec.maxRunTime) || !has(self.spec.minRunTime) ||
                duration(self.spec.minRunTime) <= duration(self.spec.maxRunTime)
              message: minRunTime cannot be above maxRunTime
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: The queue's quota, and who may use it.
              type: object
              default: {}
              properties:
                parent:
                  description: >-
                    The name of the parent queue. By default, the queue is at the top of the tree.
                  type: string
                  maxLength: 253
                guarantee:
                  description: >-
                    The amounts that the queue can always reclaim from borrowers, by resource, such
                    as cpu, nvidia.com/gpu or nvidia.com/gpu-a100.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{ type: integer }, { type: string }]
                    pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    maxLength: 40
                    minimum: 0
                limit:
                  description: >-
                    The most that the queue and its descendants may hold together, by resource. A
                    resource that is not listed has no limit.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{ type: integer }, { type: string }]
                    pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                    maxLength: 40
                    minimum: 0
                weight:
                  description: >-
                    The queue's share of the capacity that nobody is guaranteed, relative to the
                    weights of its siblings.
                  type: integer
                  format: int32
                  default: 1
                  minimum: 1
                  maximum: 1000000
                lend:
                  description: >-
                    Whether other queues may borrow the unused part of this queue's guarantee.
                  type: boolean
                  default: true
                namespaces:
                  description: >-
                    The namespaces that may use the queue. Their pods also go to this queue if they
                    name none. Without this field and namespaceSelector, any namespace may use the
                    queue.
                  type: array
                  maxItems: 10000
                  items: { type: string, maxLength: 63 }
                namespaceSelector:
                  description: Selects further namespaces that may use the queue, by their labels.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a namespace must have, with these values.
                      type: object
                      additionalProperties: { type: string }
                    matchExpressions:
                      description: Requirements that the labels of a namespace must all meet.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: { description: The label that the requirement tests., type: string }
                          operator:
                            description: How the label is compared with the values.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            description: The values for the operators In and NotIn.
                            type: array
                            items: { type: string }
                minRunTime:
                  description: >-
                    How long the queue's pods run before they may be preempted, such as 90s or
                    1h30m. By default, the parent's value, or else the scheduler's --min-run-time.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('0s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, up to 87600h
                maxRunTime:
                  description: >-
                    The longest that a pod of the queue or its descendants may run, such as 48h. A
                    pod that runs longer is warned and evicted, and one that declares more waits.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, from 1s to 87600h
                defaultRunTime:
                  description: >-
                    The time limit of a pod that declares no run time. By default, the parent's
                    value, or else maxRunTime.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, from 1s to 87600h
                budget:
                  description: >-
                    The GPU time that the queue and its descendants may use. Past it, they run only
                    on what no other queue wants.
                  type: object
                  required: [gpuHours, window]
                  properties:
                    gpuHours:
                      description: The GPU-hours that may be used within any one window.
                      type: number
                      minimum: 0.001
                      maximum: 1000000000
                    window:
                      description: >-
                        How far back use counts, such as 720h for 30 days.
                      type: string
                      maxLength: 40
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                          message: must be a duration such as 90s or 1h30m, from 1s to 87600h
                    modelWeights:
                      description: >-
                        How many GPU-hours an hour on a GPU counts as, by model or family, such as
                        h100. Any other GPU counts as 1.
                      type: object
                      maxProperties: 64
                      additionalProperties: { type: number, minimum: 0, maximum: 1000 }
                isolation:
                  description: >-
                    With mig, each GPU share of the queue and its descendants gets a MIG instance of
                    its own, and waits if there is none.
                  type: string
                  enum: [none, mig]
                idle:
                  description: >-
                    What happens to pods that leave their GPUs idle. By default, the parent's value,
                    or else nothing.
                  type: object
                  required: [after]
                  properties:
                    after:
                      description: >-
                        How long a pod's GPUs must be measured as idle before it is warned, such
                        as 2h.
                      type: string
                      maxLength: 40
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                          message: must be a duration such as 90s or 1h30m, from 1s to 87600h
                    action:
                      description: >-
                        What follows the warning. With PreemptFirst, any job that needs the GPUs may
                        evict the pod. With Evict, it is evicted whether or not one does.
                      type: string
                      enum: [PreemptFirst, Evict]
                      default: PreemptFirst
            status:
              description: The queue's current use, as the scheduler reports it.
              type: object
              properties:
                guarantee:
                  description: >-
                    The guarantee that is in effect. It is less than the spec's if guarantees add up
                    to more than the cluster or the parent has.
                  type: object
                  additionalProperties: { type: string }
                used:
                  description: >-
                    What the pods and Reservations of the queue and its descendants hold, by
                    resource.
                  type: object
                  additionalProperties: { type: string }
                borrowed:
                  description: What the queue uses beyond its guarantee, by resource.
                  type: object
                  additionalProperties: { type: string }
                waiting:
                  description: What the queue's waiting pods request, by resource.
                  type: object
                  additionalProperties: { type: string }
                fairShare:
                  description: >-
                    What the queue would hold if the cluster were divided afresh among all current
                    requests, by resource.
                  type: object
                  additionalProperties: { type: string }
                gpuHoursUsed:
                  description: The weighted GPU-hours that count against the queue's budget now.
                  type: string
                runningPods:
                  description: The number of the queue's pods that have a node.
                  type: integer
                  format: int64
                waitingPods:
                  description: The number of the queue's pods that wait for a node.
                  type: integer
                  format: int64
                conditions:
                  description: >-
                    Ready is false if the queue is invalid. GuaranteeScaled is true if the guarantee
                    has been scaled down. ReclaimBlocked is true if a PodDisruptionBudget keeps the
                    queue from its guarantee. OverBudget is true if its budget or an ancestor's is
                    spent.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        description: Ready, GuaranteeScaled, ReclaimBlocked or OverBudget.
                        type: string
                      status:
                        description: Whether the condition holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: The cause of the status, as one word for programs.
                        type: string
                      message:
                        description: The cause of the status, as a sentence for people.
                        type: string
                      observedGeneration:
                        description: >-
                          The generation of the object that the condition was computed from.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
