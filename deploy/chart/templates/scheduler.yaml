{{- $args := list "scheduler" (printf "--lease-namespace=%s" .Release.Namespace) }}
{{- with .Values.scheduler.policy }}{{ $args = append $args (printf "--policy=%s" .) }}{{ end }}
{{- with .Values.scheduler.journalMiB }}{{ $args = concat $args (list "--journal=/journal" (printf "--journal-mib=%d" (int .))) }}{{ end }}
{{- if .Values.scheduler.preemptForFairShare }}{{ $args = append $args "--preempt-for-fair-share" }}{{ end }}
{{- if .Values.scheduler.accounting }}{{ $args = append $args "--accounting" }}{{ end }}
{{- $autoscaler := dig "autoscaler" "mode" "none" .Values.AsMap }}
{{- if ne $autoscaler "none" }}{{ $args = append $args (printf "--autoscaler=%s" $autoscaler) }}{{ end }}
{{- with dig "autoscaler" "maxGpus" 0 .Values.AsMap }}{{ $args = append $args (printf "--autoscaler-max-gpus=%d" (int .)) }}{{ end }}
{{- if .Values.usage.loadAware }}{{ $args = append $args "--load-aware" }}{{ end }}
{{- if .Values.usage.tiers }}{{ $args = append $args "--tiers" }}{{ end }}
{{- if .Values.workloadKinds }}{{ $args = append $args "--workload-kinds=/kinds/kinds.json" }}{{ end }}
{{- $it := dict "root" . "kinds" .Values.workloadKinds "part" "scheduler" "role" true "args" $args "scheme" "HTTP" "port" 8080 -}}
{{ include "kerf.account" $it }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-scheduler
rules:
  {{- include "kerf.viewRules" . | nindent 2 }}
  {{- if .Values.usage.tiers }}
  - { apiGroups: [""], resources: [nodes/status], verbs: [patch] }
  {{- end }}
  {{- if ne $autoscaler "none" }}
  - { apiGroups: [""], resources: [nodes], verbs: [patch] }
  {{- end }}
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status, persistentvolumes, persistentvolumeclaims]
    verbs: [patch]
  # From Kubernetes 1.36 on, setting a claim's allocation also needs resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [update, patch]
  - apiGroups: [kerf.dev]
    resources: [queues/status, reservations/status]
    verbs: [patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status]
    verbs: [patch]
---
# Users who may edit a namespace may also create Reservations there. A Reservation is charged to a
# queue as a pod is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-reserve
  labels: { rbac.authorization.k8s.io/aggregate-to-edit: "true" }
rules:
  - apiGroups: [kerf.dev]
    resources: [reservations]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kerf-scheduler]
    verbs: [get, update]
  # These ConfigMaps store the scheduler's settings, the learned workload and the queues' past use.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kerf-scheduler-autoscaler, kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get, update]
  {{- if ne $autoscaler "none" }}
  - { apiGroups: [""], resources: [pods], verbs: [create, delete] }
  {{- end }}
  {{- if eq $autoscaler "provisioning-request" }}
  - { apiGroups: [""], resources: [podtemplates], verbs: [list, watch, create, delete] }
  - { apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [list, watch, create, delete] }
  {{- end }}
---
{{- if ne $autoscaler "none" }}
# The right to create pods in this namespace must not let the scheduler run one, for example under
# the agent's service account.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kerf-stand-ins
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], operations: [CREATE, DELETE], resources: [pods] }
  matchConditions:
    - name: from-the-scheduler
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kerf-scheduler'
  variables:
    - { name: pod, expression: "object == null ? oldObject : object" }
  validations:
    - message: the scheduler may create and delete only stand-in pods
      expression: >-
        variables.pod.spec.schedulerName == 'kerf-stand-in' && !has(variables.pod.spec.volumes) &&
        variables.pod.spec.?nodeName.orValue('') == '' &&
        !has(variables.pod.spec.initContainers) &&
        variables.pod.spec.containers.all(one, one.image == 'kerf.invalid/stand-in')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kerf-stand-ins
spec:
  policyName: kerf-stand-ins
  validationActions: [Deny]
---
{{- end }}
{{ include "kerf.deployment" $it }}
{{- if or .Values.scheduler.journalMiB .Values.workloadKinds }}
          volumeMounts:
            {{- if .Values.scheduler.journalMiB }}
            - { name: journal, mountPath: /journal }
            {{- end }}
            {{- if .Values.workloadKinds }}
            - { name: kinds, mountPath: /kinds, readOnly: true }
            {{- end }}
      volumes:
        {{- if .Values.scheduler.journalMiB }}
        - { name: journal, emptyDir: {} }
        {{- end }}
        {{- if .Values.workloadKinds }}
        - { name: kinds, configMap: { name: kerf-scheduler-kinds } }
        {{- end }}
{{- end }}
{{- with .Values.workloadKinds }}
---
# The scheduler and the webhook mount this, and the operator's commands read it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kerf-scheduler-kinds
  namespace: {{ $.Release.Namespace }}
data:
  kinds.json: {{ dict "version" 1 "kinds" . | toJson | quote }}
{{- end }}
