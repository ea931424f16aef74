# An agent may change only the inventory and the GPU labels of its own Node. An event about a pod
# does not say which node the pod is on, so such events are limited to the reason GpuShareExceeded.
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
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kerf-agent'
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
        '^(gpu[.]kerf[.]dev/|amd[.]com/gpu[.](product-name|vram|device-id|simd-count|cu-count|' +
        'driver-version|compute-memory-partition)$|nvidia[.]com/(' +
        'gpu[.](product|count|memory|replicas|family|clique|compute[.]|sharing-strategy)|' +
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-agent
spec:
  policyName: kerf-agent
  validationActions: [Deny]
---
# An agent may write only its own node's NodeUsage, and resize only the pods on that node.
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
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kerf-agent'
  validations:
    - message: an agent may write only about its own node
      expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'][?0].orValue('/') ==
          (request.resource.resource == 'pods' ? oldObject.spec.?nodeName.orValue('') : object.metadata.name)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-agent-usage
spec:
  policyName: kerf-agent-usage
  validationActions: [Deny]
---
# An agent may write only the ResourceSlices of its own node and of Kerf's DRA driver.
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
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kerf-agent'
  variables:
    - name: ownNode
      expression: request.userInfo.extra[?'authentication.kubernetes.io/node-name'][?0].orValue('/')
    # A slice's node, driver and pool are immutable, so checking the old object covers an update.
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-agent-slices
spec:
  policyName: kerf-agent-slices
  validationActions: [Deny]
---
# The scheduler and the agent trust a pod's annotation kerf.dev/gpus to say which GPUs it holds, so
# only the scheduler may set it.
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
        request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kerf-scheduler'
  validations:
    # A pod that waits for Kerf may have the annotation, as one restored from a backup does. The
    # scheduler overwrites it when it binds the pod.
    - message: only Kerf's scheduler may set the annotation kerf.dev/gpus
      expression: >-
        object.metadata.?annotations[?'kerf.dev/gpus'] ==
          (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?'kerf.dev/gpus']) ||
        object.?spec.?schedulerName.orValue('') == 'kerf' && object.spec.?nodeName.orValue('') == ''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-gpus
spec:
  policyName: kerf-gpus
  validationActions: [Deny]
---
# These labels decide which queue is charged, so they must not change once a pod has a node.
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
    - message: the label kerf.dev/preemptible of a pod that has a node cannot be changed
      expression: object.metadata.?labels[?'kerf.dev/preemptible'] == oldObject.metadata.?labels[?'kerf.dev/preemptible']
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-queue
spec:
  policyName: kerf-queue
  validationActions: [Deny]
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-guarantee
spec:
  policyName: kerf-guarantee
  validationActions: [Deny]
---
# A Migration's Reservation is placed ahead of the first waiting job, so only users who may create
# Migrations may create one.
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-move
spec:
  policyName: kerf-move
  validationActions: [Deny]
---
# Rejects a bind from a former leader that froze after deciding and resumed after another replica
# took over. The policy rejects only if the Lease shows a later term, so an API server whose copy of
# the Lease is stale never rejects the current leader.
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
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-fence
spec:
  policyName: kerf-fence
  paramRef: { name: kerf-scheduler, namespace: {{ .Release.Namespace }}, parameterNotFoundAction: Allow }
  validationActions: [Deny]
---
# Warns the author of a ResourceQuota that limits whole GPUs but not GPU shares.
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
    - message: >-
        a quota on amd.com/gpu does not cover shares or GPUs asked for by model. Limit
        requests.kerf.dev/gpu-milli and each requests.amd.com/gpu-MODEL too
      expression: >-
        !object.spec.?hard[?'requests.amd.com/gpu'].hasValue() ||
        'requests.kerf.dev/gpu-milli' in object.spec.hard
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-quota
spec:
  policyName: kerf-quota
  validationActions: [Warn]
