# Made from deploy/chart by scripts/manifests.
apiVersion: v1
kind: Namespace
metadata:
  name: kerf-system
  labels: { pod-security.kubernetes.io/enforce: privileged } # For the agent.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: colocationprofiles.kerf.dev
spec:
  group: kerf.dev
  scope: Cluster
  names:
    kind: ColocationProfile
    listKind: ColocationProfileList
    plural: colocationprofiles
    singular: colocationprofile
    shortNames: [kcp]
    categories: [kerf]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Tier, type: string, jsonPath: .spec.tier }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A ColocationProfile has the webhook put new pods into the mid or batch tier, which run
            on CPU and memory that other pods leave unused. If several profiles select a pod, the
            first by name applies.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: The pods to select, and their tier.
              type: object
              required: [tier, selector]
              properties:
                tier:
                  description: >-
                    The tier to put the pods into. Mid pods run on what production pods have
                    requested but not needed over the last day. Batch pods run on what is idle at
                    the moment, and are throttled and evicted first.
                  type: string
                  enum: [mid, batch]
                namespaces:
                  description: >-
                    The namespaces that the profile applies in. Each must also have the label
                    kerf.dev/tiers=true. By default, all that have this label.
                  type: array
                  maxItems: 10000
                  items: { type: string, maxLength: 63 }
                selector:
                  description: Selects pods by their labels. An empty selector selects all pods.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a pod must have, with these values.
                      type: object
                      additionalProperties: { type: string }
                    matchExpressions:
                      description: Requirements that the labels of a pod must all meet.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenancewindows.kerf.dev
spec:
  group: kerf.dev
  scope: Cluster
  names:
    kind: MaintenanceWindow
    listKind: MaintenanceWindowList
    plural: maintenancewindows
    singular: maintenancewindow
    shortNames: [kmw]
    categories: [kerf]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Start, type: string, jsonPath: '.spec.startTime' }
        - { name: Duration, type: string, jsonPath: '.spec.duration' }
        - { name: Nodes, type: string, jsonPath: '.spec.nodes' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A MaintenanceWindow is a time in which some nodes run none of Kerf's pods. Until it
            starts, they take only the jobs that will have ended by then.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: The nodes and the time.
              type: object
              x-kubernetes-validations:
                - rule: (has(self.nodes) && size(self.nodes) > 0) || has(self.nodeSelector)
                  message: a window needs nodes or a nodeSelector
                - rule: >-
                    !has(self.nodeSelector) ||
                    (has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels) > 0) ||
                    (has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions) > 0)
                  message: an empty nodeSelector would select every node
              properties:
                nodes:
                  description: The names of the nodes.
                  type: array
                  maxItems: 10000
                  items: { type: string, maxLength: 253 }
                nodeSelector:
                  description: Selects further nodes by their labels, such as those of one rack.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a node must have, with these values.
                      type: object
                      additionalProperties: { type: string }
                    matchExpressions:
                      description: Requirements that the labels of a node must all meet.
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
                startTime:
                  description: When the nodes have to be empty. By default, when the window is created.
                  type: string
                  format: date-time
                duration:
                  description: >-
                    How long the window lasts, such as 4h. By default, until it is deleted.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, from 1s to 87600h
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: migrations.kerf.dev
spec:
  group: kerf.dev
  scope: Namespaced
  names:
    kind: Migration
    listKind: MigrationList
    plural: migrations
    singular: migration
    shortNames: [km]
    categories: [kerf]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Pod, type: string, jsonPath: .spec.pod }
        - { name: To, type: string, jsonPath: .spec.node }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Reason, type: string, jsonPath: .spec.reason }
        - { name: Message, type: string, jsonPath: .status.message, priority: 1 }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A Migration is the move of one pod to another node or GPU. `kerf defrag --apply` carries
            it out, by reserving the destination and then evicting the pod. Deleting a Migration
            cancels it.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: The pod to move and its destination. The spec cannot be changed.
              type: object
              required: [pod, node]
              x-kubernetes-validations:
                - { rule: self == oldSelf, message: a migration cannot be changed }
              properties:
                pod:
                  description: The name of the pod to move.
                  type: string
                  minLength: 1
                  maxLength: 253
                podUID:
                  description: >-
                    The UID of the pod to move. By default, that of the pod which has the name when
                    the move starts.
                  type: string
                  maxLength: 63
                node:
                  description: The node that the pod's replacement is to run on.
                  type: string
                  minLength: 1
                  maxLength: 253
                gpus:
                  description: >-
                    The UUIDs of the GPUs that the replacement is to get on that node. By default,
                    the scheduler chooses.
                  type: array
                  maxItems: 64
                  items: { type: string, maxLength: 253 }
                batch:
                  description: >-
                    Moves a whole gang. The pods of a batch are evicted only once all of them have
                    their reservations, and none is evicted if one of the migrations fails before.
                  type: object
                  required: [name, size]
                  properties:
                    name:
                      description: A name that the migrations of the batch share.
                      type: string
                      minLength: 1
                      maxLength: 253
                    size:
                      description: The number of migrations in the batch.
                      type: integer
                      minimum: 1
                      maximum: 100000
                reason:
                  description: Why the pod is moved, as text for people.
                  type: string
                  maxLength: 1024
                timeout:
                  description: >-
                    How long the move may take to evict the pod, and then again how long the
                    replacement may take to be placed. From 1s to 168h.
                  type: string
                  default: 10m
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                      message: must be a duration from 1s to 168h
            status:
              description: The progress of the move.
              type: object
              properties:
                phase:
                  description: >-
                    The current step. Reserving waits for a Reservation at the destination, Evicting
                    evicts the pod, and Landing waits for the replacement to take the Reservation.
                  type: string
                  enum: [Pending, Reserving, Evicting, Landing, Succeeded, Failed]
                since:
                  description: When the move entered its current phase.
                  type: string
                  format: date-time
                message:
                  description: What the move is waiting for or how it ended, as text for people.
                  type: string
                podUID: { description: The UID of the pod that is being moved., type: string }
                controller:
                  description: The pod's controller, which creates the replacement.
                  type: object
                  properties:
                    kind:
                      description: The controller's kind, such as ReplicaSet.
                      type: string
                    name: { description: The controller's name., type: string }
                reservationUID:
                  description: The UID of the Reservation that holds the destination.
                  type: string
                replacement:
                  description: The name of the pod that replaced the evicted one.
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodegroups.kerf.dev
spec:
  group: kerf.dev
  scope: Cluster
  names:
    kind: NodeGroup
    listKind: NodeGroupList
    plural: nodegroups
    singular: nodegroup
    shortNames: [kng]
    categories: [kerf]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Min, type: integer, jsonPath: .spec.minNodes }
        - { name: Max, type: integer, jsonPath: .spec.maxNodes }
        - { name: Price, type: number, jsonPath: .spec.pricePerHour }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A NodeGroup describes nodes that Cluster Autoscaler or Karpenter can add. Once there is
            one, Kerf asks only for nodes of NodeGroups.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: The group's nodes, size and price.
              type: object
              required: [nodeLabels, maxNodes]
              x-kubernetes-validations:
                - rule: "!has(self.minNodes) || self.minNodes <= self.maxNodes"
                  message: minNodes cannot be above maxNodes
                - rule: >-
                    !has(self.timeout) ||
                    duration(self.timeout) > duration(has(self.bootTime) ? self.bootTime : '5m')
                  message: timeout must be above bootTime, which is 5m by default
              properties:
                nodeLabels:
                  description: >-
                    The labels that the group's nodes have from their start, and that no other node
                    has all of. Stand-in pods select them.
                  type: object
                  minProperties: 1
                  maxProperties: 32
                  additionalProperties: { type: string, maxLength: 63 }
                minNodes:
                  description: The autoscaler's minimum. Kerf drains no node below it. By default, 0.
                  type: integer
                  minimum: 0
                  maximum: 1000000
                maxNodes:
                  description: Kerf asks for no node that would make the group larger than this.
                  type: integer
                  minimum: 0
                  maximum: 1000000
                pricePerHour:
                  description: >-
                    What one node costs for an hour, in any one currency. By default, 2 for each GPU
                    and 0.04 for each core.
                  type: number
                  minimum: 0
                  maximum: 1000000
                bootTime:
                  description: How long a node takes from being asked for to being ready. By default, 5m.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                      message: must be a duration such as 90s or 1h30m, from 1s to 168h
                timeout:
                  description: >-
                    When Kerf gives up on a node that is not ready. By default, 15m or twice the
                    bootTime, whichever is longer.
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('336h')
                      message: must be a duration such as 90s or 1h30m, from 1s to 336h
                rack:
                  description: Says that nodes which are asked for together come in whole racks.
                  type: object
                  required: [nodeLabel, nodes]
                  properties:
                    nodeLabel:
                      description: The label that names a node's rack.
                      type: string
                      minLength: 1
                      maxLength: 317
                    nodes:
                      description: How many nodes a rack has.
                      type: integer
                      minimum: 1
                      maximum: 10000
                template:
                  description: >-
                    What a node of the group looks like, as the fields of a Node. It is used until
                    Kerf has seen one.
                  type: object
                  required: [status]
                  properties:
                    metadata:
                      description: The node's further labels.
                      type: object
                      properties:
                        labels:
                          description: >-
                            The GPUs' model and MiB are in nvidia.com/gpu.product and
                            nvidia.com/gpu.memory.
                          type: object
                          additionalProperties: { type: string }
                    spec:
                      description: The node's taints.
                      type: object
                      properties:
                        taints:
                          description: The taints that it keeps after it has started.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [key, effect]
                            properties:
                              key: { description: The taint's key., type: string }
                              value: { description: The taint's value., type: string }
                              effect:
                                description: The taint's effect.
                                type: string
                                enum: [NoSchedule, PreferNoSchedule, NoExecute]
                    status:
                      description: The node's size.
                      type: object
                      required: [allocatable]
                      properties:
                        allocatable:
                          description: >-
                            What is left for pods beside the DaemonSets: cpu, memory, and any other
                            resource, such as nvidia.com/gpu.
                          type: object
                          maxProperties: 64
                          x-kubernetes-validations:
                            - rule: "'cpu' in self && 'memory' in self"
                              message: needs cpu and memory
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            pattern: '^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$'
---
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
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.kerf.dev
spec:
  group: kerf.dev
  scope: Namespaced
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
    shortNames: [kr]
    categories: [kerf]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Phase, type: string, jsonPath: '.status.phase' }
        - { name: Node, type: string, jsonPath: '.status.nodeName' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Lifetime, type: string, jsonPath: '.spec.lifetime' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A Reservation holds resources on one node for certain pods of its namespace. It is
            scheduled, and charged to a queue, as a pod is.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: >-
                What to reserve, and for whom. Only startTime, lifetime and unschedulable can be changed.
              type: object
              required: [template, owners]
              x-kubernetes-validations:
                - rule: >-
                    (has(self.node) ? has(oldSelf.node) && self.node == oldSelf.node : !has(oldSelf.node)) &&
                    (has(self.gpus) ? has(oldSelf.gpus) && self.gpus == oldSelf.gpus : !has(oldSelf.gpus)) &&
                    (has(self.movingFrom) ? has(oldSelf.movingFrom) && self.movingFrom == oldSelf.movingFrom
                      : !has(oldSelf.movingFrom))
                  message: node, gpus and movingFrom cannot be changed
              properties:
                owners:
                  description: >-
                    The pods that may use the Reservation. A pod must match every field of at least
                    one entry.
                  type: array
                  minItems: 1
                  maxItems: 32
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: owners cannot be changed }
                  items:
                    type: object
                    minProperties: 1
                    properties:
                      pod:
                        description: Matches the pod with this name.
                        type: string
                        minLength: 1
                        maxLength: 253
                      controller:
                        description: Matches the pods whose direct controller this is.
                        type: object
                        required: [kind, name]
                        properties:
                          kind:
                            description: The controller's kind, such as Job or ReplicaSet.
                            type: string
                            maxLength: 63
                          name:
                            description: The controller's name.
                            type: string
                            maxLength: 253
                      labelSelector:
                        description: Matches pods by their labels.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that a pod must have, with these values.
                            type: object
                            additionalProperties: { type: string }
                          matchExpressions:
                            description: Requirements that the labels of a pod must all meet.
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key:
                                  description: The label that the requirement tests.
                                  type: string
                                operator:
                                  description: How the label is compared with the values.
                                  type: string
                                  enum: [In, NotIn, Exists, DoesNotExist]
                                values:
                                  description: The values for the operators In and NotIn.
                                  type: array
                                  items: { type: string }
                startTime:
                  description: >-
                    When the Reservation begins. Until then, its room is open to the jobs that will
                    have ended. By default, it begins at once.
                  type: string
                  format: date-time
                lifetime:
                  description: >-
                    How long after its start time, or else its creation, the Reservation expires,
                    such as 90s or 1h30m. With 0s, it never expires.
                  default: 24h
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('0s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, up to 87600h
                allocateOnce:
                  description: >-
                    Whether the first pod uses the Reservation up, which frees the rest. If false,
                    pods share the Reservation and it outlives them.
                  type: boolean
                  default: true
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: allocateOnce cannot be changed }
                unschedulable:
                  description: If true, the Reservation keeps its resources but takes no new pod.
                  type: boolean
                  default: false
                node:
                  description: >-
                    The only node that the Reservation may be placed on. By default, the scheduler
                    chooses.
                  type: string
                  minLength: 1
                  maxLength: 253
                gpus:
                  description: >-
                    The UUIDs of the only GPUs that the Reservation may be placed on. By default,
                    the scheduler chooses.
                  type: array
                  maxItems: 64
                  items: { type: string, maxLength: 253 }
                movingFrom:
                  description: >-
                    For the Reservation of a Migration, the node that the pod is leaving. Only users
                    who may create Migrations may set it.
                  type: string
                  maxLength: 253
                template:
                  description: >-
                    The parts of a pod template that say how much to reserve, and where. The
                    Reservation is placed as this pod would be.
                  type: object
                  required: [spec]
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: template cannot be changed }
                  properties:
                    metadata:
                      description: >-
                        The labels and annotations of the pod that the Reservation stands for.
                      type: object
                      properties:
                        labels:
                          description: >-
                            The pod's labels, which other pods' anti-affinity and spread constraints
                            see.
                          type: object
                          additionalProperties: { type: string }
                        annotations:
                          description: The pod's annotations, such as kerf.dev/gpu-models.
                          type: object
                          additionalProperties: { type: string }
                    spec:
                      description: The pod's resources and constraints.
                      type: object
                      required: [containers]
                      properties:
                        containers:
                          description: The containers whose resources are reserved.
                          type: array
                          minItems: 1
                          maxItems: 32
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items:
                            type: object
                            required: [name, resources]
                            properties:
                              name:
                                description: The container's name.
                                type: string
                                maxLength: 63
                              image:
                                description: >-
                                  Ignored. It is accepted so that a pod's container can be copied
                                  here.
                                type: string
                              resources:
                                description: The resources to reserve for the container.
                                type: object
                                properties:
                                  requests:
                                    description: The container's resource requests, as in a pod.
                                    type: object
                                    maxProperties: 64
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                      anyOf: [{ type: integer }, { type: string }]
                                      pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                                      maxLength: 40
                                      minimum: 0
                                  limits:
                                    description: The container's resource limits, as in a pod.
                                    type: object
                                    maxProperties: 64
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                      anyOf: [{ type: integer }, { type: string }]
                                      pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                                      maxLength: 40
                                      minimum: 0
                        nodeSelector:
                          description: Labels that the node must have, with these values.
                          type: object
                          additionalProperties: { type: string }
                        tolerations:
                          description: The node taints that the Reservation tolerates, as in a pod.
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            properties:
                              key: { description: The key of the taint to tolerate., type: string }
                              operator:
                                description: >-
                                  Equal compares the taint's value, and Exists accepts any value.
                                type: string
                                enum: [Equal, Exists]
                              value:
                                description: >-
                                  The value that the taint must have, with the operator Equal.
                                type: string
                              effect:
                                description: >-
                                  The effect of the taint to tolerate. By default, any effect.
                                type: string
                              tolerationSeconds:
                                description: >-
                                  Ignored. It is accepted so that a pod's toleration can be copied
                                  here.
                                type: integer
                                format: int64
            status:
              description: Where the Reservation is placed, as the scheduler reports it.
              type: object
              properties:
                phase:
                  description: >-
                    Pending means not placed yet, and Available means holding resources. Used and
                    Expired mean that it has ended, and Reclaimed that another queue took the
                    resources back.
                  type: string
                  enum: [Pending, Available, Used, Expired, Reclaimed]
                nodeName: { description: The node that the Reservation is placed on., type: string }
                term:
                  description: >-
                    The leadership term of the scheduler that placed the Reservation. An admission
                    policy uses it to reject a former leader.
                  type: string
                gpus:
                  description: The reserved GPUs, in the format of a pod's annotation kerf.dev/gpus.
                  type: object
                  properties:
                    version:
                      description: The version of that format.
                      type: integer
                      format: int32
                    containers:
                      description: The GPUs of each container, by its name.
                      type: object
                      additionalProperties:
                        type: array
                        items:
                          type: object
                          properties:
                            uuid: { description: The GPU's UUID., type: string }
                            milli:
                              description: The reserved compute, in thousandths of the GPU.
                              type: integer
                              format: int32
                            memoryMiB:
                              description: The reserved GPU memory, in MiB.
                              type: integer
                              format: int64
                            mig:
                              description: The place of a MIG instance that is created on demand.
                              type: object
                              properties:
                                profile: { description: The instance's profile., type: string }
                                start:
                                  description: The instance's first memory slice.
                                  type: integer
                                  format: int32
                conditions:
                  description: >-
                    The condition Ready, which says why the Reservation is not available if it is
                    not.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        description: The name of the condition, which is Ready.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kerf.dev
spec:
  group: kerf.dev
  scope: Cluster
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    shortNames: [ktopo]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: >-
            A Topology names the node labels that place each node in the cluster's tree of zones,
            switches and racks. Kerf keeps the pods of a gang close together in that tree.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: The tree's levels.
              type: object
              required: [levels]
              properties:
                levels:
                  description: The levels, the widest first.
                  type: array
                  minItems: 1
                  maxItems: 16
                  items:
                    type: object
                    required: [nodeLabel]
                    properties:
                      nodeLabel:
                        description: >-
                          The key of a node label. Two nodes are in one domain of this level if
                          they agree on this label and on those of all wider levels.
                        type: string
                        minLength: 1
                        maxLength: 317
                      alias:
                        description: A short name by which a gang may ask for this level.
                        type: string
                        maxLength: 63
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, a.nodeLabel == b.nodeLabel))
                      message: each level needs a label of its own
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kerf-scheduler
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kerf-webhook
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kerf-agent
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: agent }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kerf-scheduler
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kerf-webhook
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
---
# The webhook writes its certificates into this Secret and into the caBundles below.
apiVersion: v1
kind: Secret
metadata:
  name: kerf-webhook
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kerf-agent
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: agent }
data:
  config.yaml: "version: v1"
---
# RBAC cannot limit an agent to its own Node, so the admission policy kerf-agent does that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The agent needs these even with DRA off, to delete its slices and release its last claims.
  - { apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch, create, update, delete] }
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get] }
---
# The permissions for kerf top, explain, what-if, snapshot, dashboard, and defrag without --apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-view
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses, podgroups], verbs: [list, watch] }
  - { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages, topologies, maintenancewindows, nodegroups], verbs: [list, watch] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
    verbs: [get, list, watch]
  # These are the gangs and quotas of other schedulers, which Kerf also reads.
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, elasticquotas, queues]
    verbs: [list, watch]
  # These describe the cluster's racks and switches to other schedulers.
  - apiGroups: [kueue.x-k8s.io, kai.scheduler, topology.volcano.sh, scheduling.koordinator.sh]
    resources: [topologies, hypernodes, clusternetworktopologies]
    verbs: [list, watch]
  # These kinds own pods, and tell Kerf which pods belong together.
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get, list, watch] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch] }
  - { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, watch] }
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, notebooks]
    verbs: [get, list, watch]
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [get, list, watch] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch] }
  - { apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, watch] }
  - { apiGroups: [scheduler.grove.io], resources: [podgangs], verbs: [get, list, watch] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch] }
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-autoscaler, kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-kinds, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get]
---
# The permissions for kerf defrag --apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-defrag
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses, podgroups], verbs: [list, watch] }
  - { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages, topologies, maintenancewindows, nodegroups], verbs: [list, watch] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
    verbs: [get, list, watch]
  # These are the gangs and quotas of other schedulers, which Kerf also reads.
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, elasticquotas, queues]
    verbs: [list, watch]
  # These describe the cluster's racks and switches to other schedulers.
  - apiGroups: [kueue.x-k8s.io, kai.scheduler, topology.volcano.sh, scheduling.koordinator.sh]
    resources: [topologies, hypernodes, clusternetworktopologies]
    verbs: [list, watch]
  # These kinds own pods, and tell Kerf which pods belong together.
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get, list, watch] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch] }
  - { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, watch] }
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, notebooks]
    verbs: [get, list, watch]
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [get, list, watch] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch] }
  - { apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, watch] }
  - { apiGroups: [scheduler.grove.io], resources: [podgangs], verbs: [get, list, watch] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch] }
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-autoscaler, kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-kinds, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get]
  - { apiGroups: [""], resources: [pods], verbs: [get] }
  - { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
  - { apiGroups: [kerf.dev], resources: [migrations, reservations], verbs: [get, list, create, delete] }
  - { apiGroups: [kerf.dev], resources: [migrations/status], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-scheduler
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses, podgroups], verbs: [list, watch] }
  - { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages, topologies, maintenancewindows, nodegroups], verbs: [list, watch] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
    verbs: [get, list, watch]
  # These are the gangs and quotas of other schedulers, which Kerf also reads.
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, elasticquotas, queues]
    verbs: [list, watch]
  # These describe the cluster's racks and switches to other schedulers.
  - apiGroups: [kueue.x-k8s.io, kai.scheduler, topology.volcano.sh, scheduling.koordinator.sh]
    resources: [topologies, hypernodes, clusternetworktopologies]
    verbs: [list, watch]
  # These kinds own pods, and tell Kerf which pods belong together.
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get, list, watch] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch] }
  - { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get, list, watch] }
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, notebooks]
    verbs: [get, list, watch]
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [get, list, watch] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch] }
  - { apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get, list, watch] }
  - { apiGroups: [scheduler.grove.io], resources: [podgangs], verbs: [get, list, watch] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, watch] }
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-autoscaler, kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-kinds, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status, persistentvolumes, persistentvolumeclaims]
    verbs: [patch]
  # From Kubernetes 1.36 on, setting a claim's allocation also needs resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [update, patch]
  - apiGroups: [kerf.dev]
    resources: [queues/status, reservations/status]
    verbs: [patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status]
    verbs: [patch]
---
# Users who may edit a namespace may also create Reservations there. A Reservation is charged to a
# queue as a pod is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-reserve
  labels: { rbac.authorization.k8s.io/aggregate-to-edit: "true" }
rules:
  - apiGroups: [kerf.dev]
    resources: [reservations]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-webhook
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kerf]
    verbs: [get, patch]
  # DeviceClasses tell the webhook which pods Kerf cannot place. Those keep their scheduler.
  - { apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch] }
  # These kinds own pods, and tell Kerf which pods belong together.
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get] }
  - { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get] }
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, notebooks]
    verbs: [get]
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [get] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get] }
  - { apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get] }
  - { apiGroups: [scheduler.grove.io], resources: [podgangs], verbs: [get] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get] }
  - { apiGroups: [argoproj.io], resources: [workflows], verbs: [get] }
  - { apiGroups: [""], resources: [namespaces], verbs: [get] }
  # This queue shows whether Volcano's scheduler runs.
  - { apiGroups: [scheduling.volcano.sh], resources: [queues], resourceNames: [root, default], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kerf-agent
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kerf-agent }
subjects:
  - { kind: ServiceAccount, name: kerf-agent, namespace: kerf-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kerf-scheduler
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kerf-scheduler }
subjects:
  - { kind: ServiceAccount, name: kerf-scheduler, namespace: kerf-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kerf-webhook
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kerf-webhook }
subjects:
  - { kind: ServiceAccount, name: kerf-webhook, namespace: kerf-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kerf-scheduler
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kerf-scheduler]
    verbs: [get, update]
  # These ConfigMaps store the scheduler's settings, the learned workload and the queues' past use.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-autoscaler, kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kerf-webhook
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kerf-webhook]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kerf-scheduler
  namespace: kerf-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kerf-scheduler }
subjects:
  - { kind: ServiceAccount, name: kerf-scheduler, namespace: kerf-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kerf-webhook
  namespace: kerf-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kerf-webhook }
subjects:
  - { kind: ServiceAccount, name: kerf-webhook, namespace: kerf-system }
---
apiVersion: v1
kind: Service
metadata:
  name: kerf-webhook
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
spec:
  selector: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
  ports: [{ name: https, port: 443, targetPort: https }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kerf-agent
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: agent }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: agent }
  template:
    metadata:
      labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: agent }
    spec:
      priorityClassName: system-node-critical
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{ key: "nvidia.com/gpu.present", operator: In, values: ["true"] }]
              - matchExpressions: [{ key: "feature.node.kubernetes.io/pci-10de.present", operator: In, values: ["true"] }]
              - matchExpressions: [{ key: "amd.com/gpu.present", operator: In, values: ["true"] }]
      hostPID: true # The driver identifies the processes on a GPU by their ids on the host.
      volumes:
        - { name: cgroup, hostPath: { path: /sys/fs/cgroup } }
        - { name: plugins, hostPath: { path: "/var/lib/kubelet/device-plugins" } }
        - { name: pod-resources, hostPath: { path: "/var/lib/kubelet/pod-resources" } }
        - { name: registry, hostPath: { path: "/var/lib/kubelet/plugins_registry" } }
        - { name: host, hostPath: { path: / } }
        - { name: driver, hostPath: { path: "/" } }
        - { name: cdi, hostPath: { path: /var/run/cdi, type: DirectoryOrCreate } }
        - { name: config, configMap: { name: kerf-agent } }
      serviceAccountName: kerf-agent
      nodeSelector: {}
      tolerations: [{"operator":"Exists"}]
      containers:
        - name: agent
          image: "kerf:0.2.0"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"20m","memory":"96Mi"}}
          ports: [{ name: http, containerPort: 8080 }]
          # The timeouts are long because a node that is starting many pods answers slowly.
          startupProbe:
            httpGet: { path: /healthz, port: 8080, scheme: HTTP }
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 100
          readinessProbe:
            httpGet: { path: /readyz, port: 8080, scheme: HTTP }
            periodSeconds: 5
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /healthz, port: 8080, scheme: HTTP }
            periodSeconds: 20
            timeoutSeconds: 15
          args:
            - "--model-resources=both"
            - "--shares=true"
            - "--kubelet-dir=/var/lib/kubelet"
            - "--nvidia-driver-root=/"
            - "--config-file=/etc/kerf/config.yaml"
            - "--fail-on-init-error=false"
            - "--host-root=/host"
            - "--dra=true"
            - "--enforce=auto"
            - "--watchdog=report"
            - "--cgroup-root=/host-cgroup"
            - "--listen=:8080"
            - "--log-format=json"
          command: [kerf-agent]
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            # Without this, a container loses its GPUs when the kubelet's CPU manager updates it.
            - { name: PASS_DEVICE_SPECS, value: "true" }
          # The agent needs root to open the GPUs' device nodes and the kubelet's sockets.
          securityContext: { privileged: true, runAsUser: 0 }
          volumeMounts:
            - { name: cgroup, mountPath: /host-cgroup }
            - { name: plugins, mountPath: "/var/lib/kubelet/device-plugins" }
            - { name: pod-resources, mountPath: "/var/lib/kubelet/pod-resources" }
            - { name: registry, mountPath: "/var/lib/kubelet/plugins_registry" }
            - { name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer }
            - { name: driver, mountPath: /driver-root, readOnly: true, mountPropagation: HostToContainer }
            - { name: cdi, mountPath: /var/run/cdi }
            - { name: config, mountPath: /etc/kerf, readOnly: true }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kerf-scheduler
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
  template:
    metadata:
      labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
    spec:
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: scheduler }
      serviceAccountName: kerf-scheduler
      nodeSelector: {}
      tolerations: []
      containers:
        - name: scheduler
          image: "kerf:0.2.0"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"100m","memory":"256Mi"}}
          ports: [{ name: http, containerPort: 8080 }]
          # The timeouts are long because a node that is starting many pods answers slowly.
          startupProbe:
            httpGet: { path: /healthz, port: 8080, scheme: HTTP }
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 100
          readinessProbe:
            httpGet: { path: /readyz, port: 8080, scheme: HTTP }
            periodSeconds: 5
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /healthz, port: 8080, scheme: HTTP }
            periodSeconds: 20
            timeoutSeconds: 15
          args:
            - "scheduler"
            - "--lease-namespace=kerf-system"
            - "--listen=:8080"
            - "--log-format=json"
          command: [kerf]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kerf-webhook
  namespace: kerf-system
  labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
  template:
    metadata:
      labels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
    spec:
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: kerf, app.kubernetes.io/component: webhook }
      serviceAccountName: kerf-webhook
      nodeSelector: {}
      tolerations: []
      containers:
        - name: webhook
          image: "kerf:0.2.0"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"20m","memory":"64Mi"}}
          ports: [{ name: https, containerPort: 8443 }]
          # The timeouts are long because a node that is starting many pods answers slowly.
          startupProbe:
            httpGet: { path: /healthz, port: 8443, scheme: HTTPS }
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 100
          readinessProbe:
            httpGet: { path: /readyz, port: 8443, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { path: /healthz, port: 8443, scheme: HTTPS }
            periodSeconds: 20
            timeoutSeconds: 15
          args:
            - "webhook"
            - "--tls-secret=kerf-system/kerf-webhook"
            - "--tls-host=kerf-webhook.kerf-system.svc"
            - "--take-from=default-scheduler"
            - "--toleration=nvidia.com/gpu"
            - "--listen=:8443"
            - "--log-format=json"
          command: [kerf]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          # The delay keeps the webhook serving until the Service has stopped sending it requests.
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kerf
  # AKS would rewrite the namespace selectors, and the next upgrade would conflict with that.
  annotations: { admissions.enforcer/disabled: "true" }
webhooks:
  - name: mutate.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: { name: kerf-webhook, namespace: kerf-system, path: /mutate }
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kerf-system"]
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          [object.spec.?schedulerName.orValue('default-scheduler')].exists(scheduler,
          [object.metadata.?annotations.orValue({})].exists(notes,
            object.metadata.?labels[?'kerf.dev/gang'].hasValue() ||
            (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
              one.?resources.?limits.orValue({}).exists(name, name.startsWith('kerf.dev/gpu-'))) ||
            (scheduler == 'kerf' ||
              scheduler in ["default-scheduler","hami-scheduler","koord-scheduler","kai-scheduler","volcano","simon-scheduler"] &&
              !has(object.spec.workloadRef)) &&
            ((object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
              one.?resources.?limits.orValue({}).exists(name, one.resources.limits[name] != '0' &&
                (name.matches('^(nvidia[.]com/gpu(mem|cores)|koordinator[.]sh/gpu|volcano[.]sh/vgpu-)') ||
                  name.matches('^(nvidia[.]com/(gpu$|gpu-|mig-)|amd[.]com/(gpu$|gpu-|.px_nps))') &&
                  !name.endsWith('.shared') &&
                  (scheduler in ["default-scheduler","kerf"] || notes.exists(key, key.matches(
                    '^((nvidia[.]com/|volcano[.]sh/vgpu-)(no)?use-gpu|alibabacloud[.]com/gpu-index$)')))))) ||
              'alibabacloud.com/gpu-milli' in notes || 'alibabacloud.com/gpu-count' in notes ||
              scheduler in ['kerf', 'kai-scheduler'] && ('gpu-fraction' in notes || 'gpu-memory' in notes) ||
              notes[?'gpu-fraction'].orValue('').matches('^(0*[.][0-9]*[1-9][0-9]*|1([.]0*)?)$'))))
  # The next three also see objects that have nothing to do with GPUs, so their failures are ignored.
  # A member of a gang that keeps its scheduler that way still counts once it is bound.
  - name: members.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: { name: kerf-webhook, namespace: kerf-system, path: /mutate }
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kerf-system"]
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    matchConditions:
      - name: may-be-in-a-workload
        expression: >-
          object.spec.?schedulerName.orValue('') != 'kerf' && !has(object.spec.nodeName) &&
          (object.metadata.?ownerReferences.orValue([]).exists(owner, !(owner.kind in ['ReplicaSet', 'DaemonSet'])) ||
            has(object.spec.schedulingGroup) ||
            object.metadata.?labels.orValue({}).exists(key, key.matches(
              '^(scheduling[.]x-k8s[.]io/pod-group$|pod-group[.]scheduling[.]sigs[.]k8s[.]io|sparkoperator[.]k8s[.]io/app-name$)')) ||
            object.metadata.?annotations.orValue({}).exists(key, key.matches(
              '^(gang[.]scheduling[.]koordinator[.]sh/name|scheduling[.](k8s[.]io|volcano[.]sh)/group-name|pod-group-name)$')))
  - name: namespaces.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: { name: kerf-webhook, namespace: kerf-system, path: /mutate }
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector:
      matchLabels: { kerf.dev/schedule: all }
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kerf-system"]
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    matchConditions:
      - name: is-not-kerfs-yet
        expression: object.spec.?schedulerName.orValue('') != 'kerf'
  - name: jobs.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: { name: kerf-webhook, namespace: kerf-system, path: /mutate }
    rules:
      - apiGroups: ["batch"]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [jobs]
    namespaceSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kerf-system"]
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kerf
  # AKS would rewrite the namespace selectors, and the next upgrade would conflict with that.
  annotations: { admissions.enforcer/disabled: "true" }
webhooks:
  - name: validate.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 5
    clientConfig:
      service: { name: kerf-webhook, namespace: kerf-system, path: /validate }
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kerf-system"]
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          [object.spec.?schedulerName.orValue('default-scheduler')].exists(scheduler,
          [object.metadata.?annotations.orValue({})].exists(notes,
            object.metadata.?labels[?'kerf.dev/gang'].hasValue() ||
            (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
              one.?resources.?limits.orValue({}).exists(name, name.startsWith('kerf.dev/gpu-'))) ||
            (scheduler == 'kerf' ||
              scheduler in ["default-scheduler","hami-scheduler","koord-scheduler","kai-scheduler","volcano","simon-scheduler"] &&
              !has(object.spec.workloadRef)) &&
            ((object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
              one.?resources.?limits.orValue({}).exists(name, one.resources.limits[name] != '0' &&
                (name.matches('^(nvidia[.]com/gpu(mem|cores)|koordinator[.]sh/gpu|volcano[.]sh/vgpu-)') ||
                  name.matches('^(nvidia[.]com/(gpu$|gpu-|mig-)|amd[.]com/(gpu$|gpu-|.px_nps))') &&
                  !name.endsWith('.shared') &&
                  (scheduler in ["default-scheduler","kerf"] || notes.exists(key, key.matches(
                    '^((nvidia[.]com/|volcano[.]sh/vgpu-)(no)?use-gpu|alibabacloud[.]com/gpu-index$)')))))) ||
              'alibabacloud.com/gpu-milli' in notes || 'alibabacloud.com/gpu-count' in notes ||
              scheduler in ['kerf', 'kai-scheduler'] && ('gpu-fraction' in notes || 'gpu-memory' in notes) ||
              notes[?'gpu-fraction'].orValue('').matches('^(0*[.][0-9]*[1-9][0-9]*|1([.]0*)?)$'))))
---
# An agent may change only the inventory and the GPU labels of its own Node. An event about a pod
# does not say which node the pod is on, so such events are limited to the reason GpuShareExceeded.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-agent
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [nodes, events]
  matchConditions:
    - name: from-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:kerf-system:kerf-agent'
  variables:
    - name: ownNode
      expression: request.userInfo.extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: isEvent
      expression: request.resource.resource == 'events'
    - name: labels
      expression: "[object, oldObject].map(node, node.metadata.?labels.orValue({}))"
    - name: annotations
      expression: "[object, oldObject].map(node, node.metadata.?annotations.orValue({}))"
    - name: ownLabels
      expression: >-
        '^(gpu[.]kerf[.]dev/|amd[.]com/gpu[.](product-name|vram|device-id|simd-count|cu-count|' +
        'driver-version|compute-memory-partition)$|nvidia[.]com/(' +
        'gpu[.](product|count|memory|replicas|family|clique|compute[.]|sharing-strategy)|' +
        'cuda[.](driver|runtime)|mig[.](capable|strategy)))'
  validations:
    - message: an agent may write only about its own node
      expression: >-
        variables.ownNode != '' && (variables.isEvent
          ? object.involvedObject.kind == 'Node' && object.involvedObject.name == variables.ownNode ||
            object.involvedObject.kind == 'Pod' && object.?reason.orValue('') == 'GpuShareExceeded'
          : object.metadata.name == variables.ownNode)
    - message: an agent may change only its inventory and its GPU labels
      expression: >-
        variables.isEvent || (
          object.spec == oldObject.spec &&
          object.metadata.?finalizers == oldObject.metadata.?finalizers &&
          object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
          variables.labels.all(side, side.all(key, key.matches(variables.ownLabels) ||
            variables.labels[0][?key] == variables.labels[1][?key])) &&
          variables.annotations.all(side, side.all(key, key == 'kerf.dev/inventory' ||
            variables.annotations[0][?key] == variables.annotations[1][?key])))
---
# An agent may write only its own node's NodeUsage, and resize only the pods on that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-agent-usage
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [kerf.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [nodeusages] }
      - { apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/resize] }
  matchConditions:
    - name: from-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:kerf-system:kerf-agent'
  validations:
    - message: an agent may write only about its own node
      expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'][?0].orValue('/') ==
          (request.resource.resource == 'pods' ? oldObject.spec.?nodeName.orValue('') : object.metadata.name)
---
# An agent may write only the ResourceSlices of its own node and of Kerf's DRA driver.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-agent-slices
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [resource.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [resourceslices] }
  matchConditions:
    - name: from-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:kerf-system:kerf-agent'
  variables:
    - name: ownNode
      expression: request.userInfo.extra[?'authentication.kubernetes.io/node-name'][?0].orValue('/')
    # A slice's node, driver and pool are immutable, so checking the old object covers an update.
    - name: slice
      expression: "oldObject == null ? object : oldObject"
  validations:
    - message: an agent may write only the slices of its own node and driver
      expression: >-
        variables.slice.spec.?nodeName.orValue('') == variables.ownNode &&
        variables.slice.spec.driver == 'gpu.kerf.dev'
    - message: an agent's pool and slices are named after its node
      expression: >-
        oldObject != null || object.spec.pool.name == variables.ownNode &&
        (size(variables.ownNode) > 230 || object.metadata.name.startsWith(variables.ownNode + '-gpu.kerf.dev-'))
---
# The scheduler and the agent trust a pod's annotation kerf.dev/gpus to say which GPUs it holds, so
# only the scheduler may set it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-gpus
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status, pods/binding, bindings]
  matchConditions:
    - name: not-from-the-scheduler
      expression: >-
        request.userInfo.username != 'system:serviceaccount:kerf-system:kerf-scheduler'
  validations:
    # A pod that waits for Kerf may have the annotation, as one restored from a backup does. The
    # scheduler overwrites it when it binds the pod.
    - message: only Kerf's scheduler may set the annotation kerf.dev/gpus
      expression: >-
        object.metadata.?annotations[?'kerf.dev/gpus'] ==
          (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?'kerf.dev/gpus']) ||
        object.?spec.?schedulerName.orValue('') == 'kerf' && object.spec.?nodeName.orValue('') == ''
---
# These labels decide which queue is charged, so they must not change once a pod has a node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-queue
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status] }
      - { apiGroups: [kerf.dev], apiVersions: ["*"], operations: [UPDATE], resources: [reservations] }
  matchConditions:
    - name: placed-by-kerf
      expression: >-
        oldObject.?status.?nodeName.hasValue() ||
        oldObject.spec.?nodeName.hasValue() && oldObject.spec.?schedulerName.orValue('') == 'kerf'
  validations:
    - message: the queue of a pod or reservation that has a node cannot be changed
      expression: >-
        ['kerf.dev/queue', 'quota.scheduling.koordinator.sh/name', 'kai.scheduler/queue', 'volcano.sh/queue-name'
        ].all(key, object.metadata.?labels[?key] == oldObject.metadata.?labels[?key])
    - message: the label kerf.dev/preemptible of a pod that has a node cannot be changed
      expression: object.metadata.?labels[?'kerf.dev/preemptible'] == oldObject.metadata.?labels[?'kerf.dev/preemptible']
---
# This rule is not in the CRD because Kubernetes before 1.34 overestimates its cost and refuses it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-guarantee
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [kerf.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [queues] }
  variables:
    - { name: guarantee, expression: "dyn(object.spec).?guarantee.orValue({})" }
    - { name: limit, expression: "dyn(object.spec).?limit.orValue({})" }
  validations:
    - message: a guarantee cannot be above its limit
      expression: >-
        variables.guarantee.all(name, !(name in variables.limit) ||
          quantity(string(variables.guarantee[name])).compareTo(quantity(string(variables.limit[name]))) <= 0)
---
# A Migration's Reservation is placed ahead of the first waiting job, so only users who may create
# Migrations may create one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-move
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [kerf.dev], apiVersions: ["*"], operations: [CREATE], resources: [reservations] }
  validations:
    - message: only those who may create Migrations may set movingFrom
      expression: >-
        !has(object.spec.movingFrom) ||
        authorizer.group('kerf.dev').resource('migrations').namespace(request.namespace).check('create').allowed()
---
# Rejects a bind from a former leader that froze after deciding and resumed after another replica
# took over. The policy rejects only if the Lease shows a later term, so an API server whose copy of
# the Lease is stale never rejects the current leader.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-fence
spec:
  failurePolicy: Ignore
  paramKind: { apiVersion: coordination.k8s.io/v1, kind: Lease }
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding] }
      - { apiGroups: [kerf.dev], apiVersions: ["*"], operations: [UPDATE], resources: [reservations/status] }
  variables:
    - name: term
      expression: >-
        (request.subResource == 'binding' ? object.metadata.?annotations[?'kerf.dev/term']
          : oldObject.?status.?nodeName.hasValue() ? optional.none() : object.?status.?term
        ).orValue('/').split('/')
  validations:
    - message: this scheduler is no longer the leader
      expression: >-
        variables.term[0] != params.metadata.uid ||
        int(variables.term[1]) >= params.spec.leaseTransitions
---
# Warns the author of a ResourceQuota that limits whole GPUs but not GPU shares.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-quota
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [resourcequotas] }
  validations:
    - message: >-
        a quota on nvidia.com/gpu does not cover shares or GPUs asked for by model. Limit
        requests.kerf.dev/gpu-milli and each requests.nvidia.com/gpu-MODEL too
      expression: >-
        !object.spec.?hard[?'requests.nvidia.com/gpu'].hasValue() ||
        'requests.kerf.dev/gpu-milli' in object.spec.hard
    - message: >-
        a quota on amd.com/gpu does not cover shares or GPUs asked for by model. Limit
        requests.kerf.dev/gpu-milli and each requests.amd.com/gpu-MODEL too
      expression: >-
        !object.spec.?hard[?'requests.amd.com/gpu'].hasValue() ||
        'requests.kerf.dev/gpu-milli' in object.spec.hard
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-agent
spec:
  policyName: kerf-agent
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-agent-usage
spec:
  policyName: kerf-agent-usage
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-agent-slices
spec:
  policyName: kerf-agent-slices
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-gpus
spec:
  policyName: kerf-gpus
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-queue
spec:
  policyName: kerf-queue
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-guarantee
spec:
  policyName: kerf-guarantee
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-move
spec:
  policyName: kerf-move
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-fence
spec:
  policyName: kerf-fence
  paramRef: { name: kerf-scheduler, namespace: kerf-system, parameterNotFoundAction: Allow }
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-quota
spec:
  policyName: kerf-quota
  validationActions: [Warn]
