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
