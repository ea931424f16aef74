{{- $args := list "scheduler" (printf "--lease-namespace=%s" .Release.Namespace) }}
{{- with .Values.scheduler.policy }}{{ $args = append $args (printf "--policy=%s" .) }}{{ end }}
{{- with .Values.scheduler.journalMiB }}{{ $args = concat $args (list "--journal=/journal" (printf "--journal-mib=%d" (int .))) }}{{ end }}
{{- if .Values.scheduler.preemptForFairShare }}{{ $args = append $args "--preempt-for-fair-share" }}{{ end }}
{{- if .Values.scheduler.accounting }}{{ $args = append $args "--accounting" }}{{ end }}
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
    resourceNames: [kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get, update]
---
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
