{{- $args := list "scheduler" (printf "--lease-namespace=%s" .Release.Namespace) }}
{{- with .Values.scheduler.policy }}{{ $args = append $args (printf "--policy=%s" .) }}{{ end }}
{{- with .Values.scheduler.journalMiB }}{{ $args = concat $args (list "--journal=/journal" (printf "--journal-mib=%d" (int .))) }}{{ end }}
{{- if .Values.usage.loadAware }}{{ $args = append $args "--load-aware" }}{{ end }}
{{- if .Values.usage.tiers }}{{ $args = append $args "--tiers" }}{{ end }}
{{- $it := dict "root" . "part" "scheduler" "role" true "args" $args "scheme" "HTTP" "port" 8080 -}}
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
  # The scheduler reads the job that owns a Volcano PodGroup, to see whether it names Kerf.
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get] }
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs]
    verbs: [get]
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
    resourceNames: [kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
    verbs: [get, update]
---
{{ include "kerf.deployment" $it }}
{{- with .Values.scheduler.journalMiB }}
          volumeMounts: [{ name: journal, mountPath: /journal }]
      volumes: [{ name: journal, emptyDir: {} }]
{{- end }}
