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
