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
