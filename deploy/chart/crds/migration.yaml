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
