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
