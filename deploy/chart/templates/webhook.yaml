{{- if .Values.webhook.enabled }}
{{- $own := .Values.webhook }}
{{- $host := printf "kerf-webhook.%s.svc" .Release.Namespace }}
{{- with $own.url }}{{ $host = (urlParse .).hostname }}{{ end }}
{{- $args := list "webhook" (printf "--tls-secret=%s/kerf-webhook" .Release.Namespace) (printf "--tls-host=%s" $host) }}
{{- $args = append $args (printf "--take-from=%s" (join "," $own.takeFrom | default "none")) }}
{{- $args = append $args (printf "--toleration=%s" (default "none" $own.toleration)) }}
{{- with $own.runtimeClass }}{{ $args = append $args (printf "--runtime-class=%s" .) }}{{ end }}
{{- if .Values.usage.tiers }}{{ $args = append $args "--tiers" }}{{ end }}
{{- if $own.ignoreDisruptions }}{{ $args = append $args "--ignore-disruptions" }}{{ end }}
{{- if .Values.workloadKinds }}{{ $args = append $args "--workload-kinds=/kinds/kinds.json" }}{{ end }}
{{- $it := dict "root" . "kinds" .Values.workloadKinds "part" "webhook" "role" true "args" $args "scheme" "HTTPS" "port" (int (default 8443 $own.port)) -}}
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
  {{- include "kerf.ownerRules" (dict "root" . "verbs" "[get]") | nindent 2 }}
  - { apiGroups: [""], resources: [namespaces], verbs: [get] }
  # This queue shows whether Volcano's scheduler runs.
  - { apiGroups: [scheduling.volcano.sh], resources: [queues], resourceNames: [root, default], verbs: [get] }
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
{{- if .Values.workloadKinds }}
          volumeMounts: [{ name: kinds, mountPath: /kinds, readOnly: true }]
      volumes: [{ name: kinds, configMap: { name: kerf-scheduler-kinds } }]
{{- end }}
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
    {{- include "kerf.webhookScope" (dict "root" $) | nindent 4 }}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          {{- include "kerf.matchCondition" $ | nindent 10 }}
  {{- if eq $kind "Mutating" }}
  # The next three also see objects that have nothing to do with GPUs, so their failures are ignored.
  # A member of a gang that keeps its scheduler that way still counts once it is bound.
  - name: members.kerf.dev
    {{- include "kerf.optionalWebhook" (dict "root" $) | nindent 4 }}
    matchConditions:
      - name: may-be-in-a-workload
        expression: >-
          {{- include "kerf.memberCondition" $ | nindent 10 }}
  - name: namespaces.kerf.dev
    {{- include "kerf.optionalWebhook" (dict "root" $ "label" "kerf.dev/schedule: all") | nindent 4 }}
    matchConditions:
      - name: is-not-kerfs-yet
        expression: object.spec.?schedulerName.orValue('') != 'kerf'
  - name: jobs.kerf.dev
    {{- include "kerf.optionalWebhook" (dict "root" $ "group" "batch" "resource" "jobs") | nindent 4 }}
  {{- end }}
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
