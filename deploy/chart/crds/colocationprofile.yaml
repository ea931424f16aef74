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
