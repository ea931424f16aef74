{{- if eq (default "" .Values.platform) "gke" }}
# GKE admits pods of these priority classes outside kube-system only under a quota that names them.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "kerf.metadata" (dict "root" . "part" "critical-pods") | nindent 2 }}
spec:
  hard: { pods: "1M" }
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical] }
{{- end }}
{{- if eq (default "" .Values.platform) "openshift" }}
{{- $constraints := dict "agent" "privileged" }}
{{- if .Values.webhook.hostNetwork }}{{ $_ := set $constraints "webhook" "hostnetwork-v2" }}{{ end }}
{{- range $part, $constraint := $constraints }}
---
# OpenShift's default security context constraint keeps pods away from the host.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kerf-{{ $part }}-scc, namespace: {{ $.Release.Namespace }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:{{ $constraint }}" }
subjects:
  - { kind: ServiceAccount, name: kerf-{{ $part }}, namespace: {{ $.Release.Namespace }} }
{{- end }}
{{- end }}
