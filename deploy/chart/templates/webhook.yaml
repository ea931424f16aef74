{{- if .Values.webhook.enabled }}
{{- $own := .Values.webhook }}
{{- $host := printf "kerf-webhook.%s.svc" .Release.Namespace }}
{{- with $own.url }}{{ $host = (urlParse .).hostname }}{{ end }}
{{- $args := list "webhook" (printf "--tls-secret=%s/kerf-webhook" .Release.Namespace) (printf "--tls-host=%s" $host) }}
{{- $args = append $args (printf "--take-from=%s" (join "," $own.takeFrom | default "none")) }}
{{- $args = append $args (printf "--toleration=%s" (default "none" $own.toleration)) }}
{{- with $own.runtimeClass }}{{ $args = append $args (printf "--runtime-class=%s" .) }}{{ end }}
{{- if .Values.usage.tiers }}{{ $args = append $args "--tiers" }}{{ end }}
{{- $it := dict "root" . "part" "webhook" "role" true "args" $args "scheme" "HTTPS" "port" (int (default 8443 $own.port)) -}}
{{ include "kerf.account" $it }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-webhook
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kerf]
    verbs: [get, patch]
  # DeviceClasses tell the webhook which pods Kerf cannot place. Those keep their scheduler.
  - { apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch] }
  {{- if .Values.usage.tiers }}
  - { apiGroups: [kerf.dev], resources: [colocationprofiles], verbs: [list, watch] }
  - { apiGroups: [""], resources: [limitranges], verbs: [list, watch] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kerf-webhook]
    verbs: [get, patch]
---
# The webhook writes its certificates into this Secret and into the caBundles below.
apiVersion: v1
kind: Secret
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
spec:
  selector: {{ include "kerf.labels" $it }}
  ports: [{ name: https, port: 443, targetPort: https }]
  {{- with $own.ipFamilies }}
  ipFamilies: {{ toJson . }}
  ipFamilyPolicy: {{ ternary "SingleStack" "RequireDualStack" (eq (len .) 1) }}
  {{- end }}
---
{{ include "kerf.deployment" $it }}
          # The delay keeps the webhook serving until the Service has stopped sending it requests.
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
{{- range $kind, $verb := dict "Mutating" "mutate" "Validating" "validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: kerf
  # AKS would rewrite the namespace selectors, and the next upgrade would conflict with that.
  annotations: { admissions.enforcer/disabled: "true" }
webhooks:
  - name: {{ $verb }}.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $own.failurePolicy }}
    timeoutSeconds: 5
    {{- if eq $kind "Mutating" }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    {{- include "kerf.webhookTarget" (dict "root" $ "verb" $verb) | nindent 4 }}
    namespaceSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ append $own.ignoredNamespaces $.Release.Namespace | toJson }}
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          {{- include "kerf.matchCondition" $ | nindent 10 }}
  {{- if and $.Values.usage.tiers (eq $kind "Mutating") }}
  # Failures are ignored: while the webhook is down, new pods run as production pods.
  - name: tiers.kerf.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    {{- include "kerf.webhookTarget" (dict "root" $ "verb" "colocate") | nindent 4 }}
    namespaceSelector:
      matchLabels: { kerf.dev/tiers: "true" }
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    objectSelector:
      matchExpressions:
        - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
  {{- end }}
{{- end }}
{{- end }}
