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
