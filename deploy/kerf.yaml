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
          description: Puts new pods into a tier that runs on reclaimed CPU and memory.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              required: [tier, selector]
              properties:
                tier: { type: string, enum: [mid, batch] }
                namespaces:
                  description: By default, all that have the label kerf.dev/tiers=true.
                  type: array
                  maxItems: 10000
                  items: { type: string, maxLength: 63 }
                selector:
                  description: Of the pods. An empty one selects all.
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
          description: The move of one pod, which kerf defrag --apply carries out.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              required: [pod, node]
              x-kubernetes-validations:
                - { rule: self == oldSelf, message: a migration cannot be changed }
              properties:
                pod: { description: The pod's name., type: string, minLength: 1, maxLength: 253 }
                podUID: { description: By default that of the pod when the move starts., type: string, maxLength: 63 }
                node: { description: Where its replacement is to run., type: string, minLength: 1, maxLength: 253 }
                gpus:
                  description: The UUIDs of the GPUs there. By default the scheduler chooses.
                  type: array
                  maxItems: 64
                  items: { type: string, maxLength: 253 }
                reason: { description: For people to read., type: string, maxLength: 1024 }
                timeout:
                  description: For coming to the eviction, and again for the replacement to land.
                  type: string
                  default: 10m
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                      message: must be a duration from 1s to 168h
            status:
              type: object
              properties:
                phase: { type: string, enum: [Pending, Reserving, Evicting, Landing, Succeeded, Failed] }
                since: { description: When it entered that phase., type: string, format: date-time }
                message: { type: string }
                podUID: { type: string }
                controller:
                  type: object
                  properties:
                    kind: { type: string }
                    name: { type: string }
                reservationUID: { type: string }
                replacement: { description: The name of the pod that took its place., type: string }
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
          description: Room on one node that is kept for certain pods of its namespace.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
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
                  description: A pod may take it if it meets all that one of these says.
                  type: array
                  minItems: 1
                  maxItems: 32
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: owners cannot be changed }
                  items:
                    type: object
                    minProperties: 1
                    properties:
                      pod: { description: A pod's name., type: string, minLength: 1, maxLength: 253 }
                      controller:
                        description: The pod's own controller, such as a Job or a ReplicaSet.
                        type: object
                        required: [kind, name]
                        properties:
                          kind: { type: string, maxLength: 63 }
                          name: { type: string, maxLength: 253 }
                      labelSelector:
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
                lifetime:
                  description: From its creation. 0s is for ever.
                  default: 24h
                  type: string
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('0s') && duration(self) <= duration('87600h')
                      message: must be a duration such as 90s or 1h30m, up to 87600h
                allocateOnce:
                  description: Whether its first pod uses it up. Otherwise pods share it, and it outlives them.
                  type: boolean
                  default: true
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: allocateOnce cannot be changed }
                unschedulable:
                  description: It keeps its room, but takes no new pod.
                  type: boolean
                  default: false
                node:
                  description: The only node that it may be on.
                  type: string
                  minLength: 1
                  maxLength: 253
                gpus:
                  description: The UUIDs of the only GPUs that it may be on.
                  type: array
                  maxItems: 64
                  items: { type: string, maxLength: 253 }
                movingFrom:
                  description: Set for a Migration, to the node that its pod leaves.
                  type: string
                  maxLength: 253
                template:
                  description: The parts of a pod's template that say how much room, and where.
                  type: object
                  required: [spec]
                  x-kubernetes-validations:
                    - { rule: self == oldSelf, message: template cannot be changed }
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: { type: object, additionalProperties: { type: string } }
                        annotations: { type: object, additionalProperties: { type: string } }
                    spec:
                      type: object
                      required: [containers]
                      properties:
                        containers:
                          type: array
                          minItems: 1
                          maxItems: 32
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items:
                            type: object
                            required: [name, resources]
                            properties:
                              name: { type: string, maxLength: 63 }
                              image: { description: Not used., type: string }
                              resources:
                                type: object
                                properties:
                                  requests:
                                    description: As in a pod.
                                    type: object
                                    maxProperties: 64
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                      anyOf: [{ type: integer }, { type: string }]
                                      pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                                      maxLength: 40
                                      minimum: 0
                                  limits:
                                    description: As in a pod.
                                    type: object
                                    maxProperties: 64
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                      anyOf: [{ type: integer }, { type: string }]
                                      pattern: '^[+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                                      maxLength: 40
                                      minimum: 0
                        nodeSelector: { type: object, additionalProperties: { type: string } }
                        tolerations:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            properties:
                              key: { type: string }
                              operator: { type: string, enum: [Equal, Exists] }
                              value: { type: string }
                              effect: { type: string }
                              tolerationSeconds: { description: Not used., type: integer, format: int64 }
            status:
              type: object
              properties:
                phase: { type: string, enum: [Pending, Available, Used, Expired, Reclaimed] }
                nodeName: { type: string }
                term: { description: Of the leader that placed it., type: string }
                gpus:
                  description: Its GPUs, as in a pod's annotation kerf.dev/gpus.
                  type: object
                  properties:
                    version: { type: integer, format: int32 }
                    containers:
                      type: object
                      additionalProperties:
                        type: array
                        items:
                          type: object
                          properties:
                            uuid: { type: string }
                            milli: { type: integer, format: int32 }
                            memoryMiB: { type: integer, format: int64 }
                conditions:
                  description: Ready, which says why not.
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
# The webhook fills this in, and the caBundles below.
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
# RBAC cannot say "its own Node", so an admission policy narrows what it may write.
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
  # Also with the DRA driver off, to withdraw its slices and see its last claims out.
  - { apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch, create, update, delete] }
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get] }
---
# All that kerf top, explain, what-if, snapshot and dashboard read, and kerf defrag to make a plan.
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
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch] }
  - { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages], verbs: [list, watch] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
    verbs: [get, list, watch]
  # Other systems' gangs and quotas.
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, elasticquotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get]
---
# What kerf defrag --apply takes.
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
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch] }
  - { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages], verbs: [list, watch] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
    verbs: [get, list, watch]
  # Other systems' gangs and quotas.
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, elasticquotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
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
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch] }
  - { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages], verbs: [list, watch] }
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
    verbs: [get, list, watch]
  # Other systems' gangs and quotas.
  - apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, elasticquotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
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
  # From Kubernetes 1.36 on, setting a claim's allocation also takes resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [update, patch]
  - apiGroups: [kerf.dev]
    resources: [queues/status, reservations/status]
    verbs: [patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status]
    verbs: [patch]
  # To see whether the job that owns one of Volcano's PodGroups names Kerf as its scheduler.
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get] }
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs]
    verbs: [get]
---
# Whoever may edit a namespace's pods may reserve room there, which is charged to a queue as they are.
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
  # To learn which pods Kerf could not place, and leave those to their scheduler.
  - { apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch] }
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
  # Its settings, and what it has learnt of the workload and of the queues' use.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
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
      hostPID: true # The driver names a GPU's users by their process ids on the host.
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
          image: "kerf:0.1.0"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"20m","memory":"96Mi"}}
          ports: [{ name: http, containerPort: 8080 }]
          # A node that is starting many pods answers slowly, which is no reason to kill one.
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
            # Otherwise a container loses its GPUs when the kubelet's CPU manager updates it.
            - { name: PASS_DEVICE_SPECS, value: "true" }
          # For the GPUs' device nodes and the kubelet's sockets.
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
          image: "kerf:0.1.0"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"100m","memory":"256Mi"}}
          ports: [{ name: http, containerPort: 8080 }]
          # A node that is starting many pods answers slowly, which is no reason to kill one.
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
          image: "kerf:0.1.0"
          imagePullPolicy: IfNotPresent
          resources: {"requests":{"cpu":"20m","memory":"64Mi"}}
          ports: [{ name: https, containerPort: 8443 }]
          # A node that is starting many pods answers slowly, which is no reason to kill one.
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
          # It goes on serving until the Service has stopped sending it calls.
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
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }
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
              !has(object.spec.schedulingGroup) && !has(object.spec.workloadRef)) &&
            ((object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
              one.?resources.?limits.orValue({}).exists(name, one.resources.limits[name] != '0' &&
                (name.matches('^(nvidia[.]com/gpu(mem|cores)|koordinator[.]sh/gpu|volcano[.]sh/vgpu-)') ||
                  name.matches('^nvidia[.]com/(gpu$|gpu-|mig-)') && !name.endsWith('.shared') &&
                  (scheduler in ["default-scheduler","kerf"] || notes.exists(key, key.matches(
                    '^((nvidia[.]com/|volcano[.]sh/vgpu-)(no)?use-gpu|alibabacloud[.]com/gpu-index$)')))))) ||
              'alibabacloud.com/gpu-milli' in notes || 'alibabacloud.com/gpu-count' in notes ||
              scheduler in ['kerf', 'kai-scheduler'] && ('gpu-fraction' in notes || 'gpu-memory' in notes) ||
              notes[?'gpu-fraction'].orValue('').matches('^(0*[.][0-9]*[1-9][0-9]*|1([.]0*)?)$'))))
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
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }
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
              !has(object.spec.schedulingGroup) && !has(object.spec.workloadRef)) &&
            ((object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
              one.?resources.?limits.orValue({}).exists(name, one.resources.limits[name] != '0' &&
                (name.matches('^(nvidia[.]com/gpu(mem|cores)|koordinator[.]sh/gpu|volcano[.]sh/vgpu-)') ||
                  name.matches('^nvidia[.]com/(gpu$|gpu-|mig-)') && !name.endsWith('.shared') &&
                  (scheduler in ["default-scheduler","kerf"] || notes.exists(key, key.matches(
                    '^((nvidia[.]com/|volcano[.]sh/vgpu-)(no)?use-gpu|alibabacloud[.]com/gpu-index$)')))))) ||
              'alibabacloud.com/gpu-milli' in notes || 'alibabacloud.com/gpu-count' in notes ||
              scheduler in ['kerf', 'kai-scheduler'] && ('gpu-fraction' in notes || 'gpu-memory' in notes) ||
              notes[?'gpu-fraction'].orValue('').matches('^(0*[.][0-9]*[1-9][0-9]*|1([.]0*)?)$'))))
---
# An agent may write only its own parts of its own Node. An event does not say where a pod runs, so
# of those about pods it may write one kind.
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
        '^(gpu[.]kerf[.]dev/|nvidia[.]com/(' +
        'gpu[.](product|count|memory|replicas|family|compute[.]|sharing-strategy)|' +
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
# It may report on its own node, and resize the pods there.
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
# It may publish the devices of its own node, under Kerf's driver.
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
    # The node, the driver and the pool of a slice cannot be changed.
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
# The scheduler and the agent go by a pod's kerf.dev/gpus, so only the scheduler may set it.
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
    # A restored copy of a pod has it too, and gets a new one when Kerf binds it.
    - message: only Kerf's scheduler may set the annotation kerf.dev/gpus
      expression: >-
        object.metadata.?annotations[?'kerf.dev/gpus'] ==
          (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?'kerf.dev/gpus']) ||
        object.?spec.?schedulerName.orValue('') == 'kerf' && object.spec.?nodeName.orValue('') == ''
---
# A queue is charged by these labels, so a pod that has its room must not change them.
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
# The reservation of a move goes ahead of the first waiting job, so not everybody may make one.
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
# Stops a bind that a leader decided on, then froze, and sends after another has taken over. It
# refuses only on proof of a later term, so an API server whose copy of the Lease lags does no harm.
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
