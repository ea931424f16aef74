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
