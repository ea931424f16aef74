# The permissions for kerf top, explain, what-if, snapshot, dashboard, and defrag without --apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-view
rules:
  {{- include "kerf.viewRules" . | nindent 2 }}
---
# The permissions for kerf defrag --apply.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-defrag
rules:
  {{- include "kerf.viewRules" . | nindent 2 }}
  - { apiGroups: [""], resources: [pods], verbs: [get] }
  - { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
  - { apiGroups: [kerf.dev], resources: [migrations, reservations], verbs: [get, list, create, delete] }
  - { apiGroups: [kerf.dev], resources: [migrations/status], verbs: [patch] }
{{- with .Values.defrag }}
{{- if .enabled }}
{{- $args := list "defrag" "--apply" (printf "--every=%s" .every) (printf "--goal=%s" .goal) (printf "--scheduler=%s/kerf-scheduler" $.Release.Namespace) }}
{{- $it := dict "root" $ "part" "defrag" "args" $args "scheme" "HTTP" "port" 8080 }}
---
{{ include "kerf.account" $it }}
---
{{ include "kerf.deployment" $it }}
{{- end }}
{{- end }}
