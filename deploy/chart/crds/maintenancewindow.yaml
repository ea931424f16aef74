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
