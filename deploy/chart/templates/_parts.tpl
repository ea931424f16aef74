{{/* These templates take a dict in which "root" is the chart's context and "part" is the name of a
component, such as "scheduler". */}}

{{- define "kerf.metadata" -}}
name: kerf-{{ .part }}
namespace: {{ .root.Release.Namespace }}
labels: {{ include "kerf.labels" . }}
{{- end }}

{{- define "kerf.labels" -}}
{ app.kubernetes.io/name: kerf, app.kubernetes.io/component: {{ .part }} }
{{- end }}

{{/* A ServiceAccount that is bound to the ClusterRole of the same name. If the dict has the key
"role", it is also bound to the Role of that name. */}}
{{- define "kerf.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kerf.metadata" . | nindent 2 }}
{{- range $kind := ternary (list "ClusterRole" "Role") (list "ClusterRole") (hasKey . "role") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: kerf-{{ $.part }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.root.Release.Namespace }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: kerf-{{ $.part }} }
subjects:
  - { kind: ServiceAccount, name: kerf-{{ $.part }}, namespace: {{ $.root.Release.Namespace }} }
{{- end }}
{{- end }}

{{/* A pod's image pull secrets, and the first lines of its only container. */}}
{{- define "kerf.container" -}}
{{- $image := .root.Values.image -}}
{{- with $image.pullSecrets -}}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{ end -}}
containers:
  - name: {{ .part }}
    image: {{ printf "%s:%s" $image.repository (default .root.Chart.AppVersion $image.tag) | quote }}
    imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{- define "kerf.unprivileged" -}}
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift gives each namespace its own range of user ids. */}}
  {{- if ne (default "" .root.Values.platform) "openshift" }}
  runAsUser: 65532
  {{- end }}
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{/* A pod's spec, up to the command of its only container. The dict also has "args", "port", and
"scheme", which is HTTP or HTTPS for the probes. */}}
{{- define "kerf.pod" -}}
{{- $own := index .root.Values .part -}}
serviceAccountName: kerf-{{ .part }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{ include "kerf.container" . }}
    resources: {{ toJson $own.resources }}
    ports: [{ name: {{ lower .scheme }}, containerPort: {{ .port }} }]
    # The timeouts are long because a node that is starting many pods answers slowly.
    startupProbe:
      httpGet: { path: /healthz, port: {{ .port }}, scheme: {{ .scheme }} }
      periodSeconds: 3
      timeoutSeconds: 10
      failureThreshold: 100
    readinessProbe:
      httpGet: { path: /readyz, port: {{ .port }}, scheme: {{ .scheme }} }
      periodSeconds: 5
      timeoutSeconds: 10
    livenessProbe:
      httpGet: { path: /healthz, port: {{ .port }}, scheme: {{ .scheme }} }
      periodSeconds: 20
      timeoutSeconds: 15
    args:
      {{- range concat .args (list (printf "--listen=:%d" .port) (printf "--log-format=%s" .root.Values.logFormat)) $own.extraArgs }}
      - {{ quote . }}
      {{- end }}
{{- end }}

{{/* A Deployment of unprivileged `kerf` replicas, on different nodes where possible, and its budget. */}}
{{- define "kerf.deployment" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kerf.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ include "kerf.labels" . }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kerf.metadata" . | nindent 2 }}
spec:
  {{- $own := index .root.Values .part }}
  replicas: {{ dig "replicas" 1 $own }}
  {{- if $own.hostNetwork }}
  # A new pod cannot start on a node where an old one still holds the host port.
  strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
  {{- end }}
  selector:
    matchLabels: {{ include "kerf.labels" . }}
  template:
    metadata:
      labels: {{ include "kerf.labels" . }}
      {{- with .kinds }}
      # The file is read at the start, so a change has to replace the pods.
      annotations: { checksum/workload-kinds: {{ toJson . | sha256sum | quote }} }
      {{- end }}
    spec:
      priorityClassName: system-cluster-critical
      {{- if $own.hostNetwork }}
      hostNetwork: true
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "kerf.labels" . }}
      {{- include "kerf.pod" . | nindent 6 }}
          command: [kerf]
          {{- include "kerf.unprivileged" . | nindent 10 }}
{{- end }}

{{/* The RBAC rules for the kinds that own pods. The dict has "root" and "verbs". */}}
{{- define "kerf.ownerRules" -}}
# These kinds own pods, and tell Kerf which pods belong together.
- { apiGroups: [batch], resources: [jobs, cronjobs], verbs: {{ .verbs }} }
- { apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: {{ .verbs }} }
- { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: {{ .verbs }} }
- { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: {{ .verbs }} }
- apiGroups: [kubeflow.org]
  resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, notebooks]
  verbs: {{ .verbs }}
- { apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: {{ .verbs }} }
- { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: {{ .verbs }} }
- { apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: {{ .verbs }} }
- { apiGroups: [scheduler.grove.io], resources: [podgangs], verbs: {{ .verbs }} }
- { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: {{ .verbs }} }
- { apiGroups: [argoproj.io], resources: [workflows], verbs: {{ .verbs }} }
{{- range .root.Values.workloadKinds }}
- { apiGroups: [{{ dir .apiVersion | quote }}], resources: [{{ quote .resource }}], verbs: {{ $.verbs }} }
{{- end }}
{{- end }}

{{/* The RBAC rules for reading everything that scheduling depends on. */}}
{{- define "kerf.viewRules" -}}
- apiGroups: [""]
  resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
  verbs: [list, watch]
- { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
- { apiGroups: [scheduling.k8s.io], resources: [priorityclasses, podgroups], verbs: [list, watch] }
- { apiGroups: [kerf.dev], resources: [queues, reservations, nodeusages, topologies, maintenancewindows, nodegroups], verbs: [list, watch] }
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses, devicetaintrules]
  verbs: [get, list, watch]
# These are the gangs and quotas of other schedulers, which Kerf also reads.
- apiGroups: [scheduling.x-k8s.io, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.run.ai]
  resources: [podgroups, elasticquotas, queues]
  verbs: [list, watch]
# These describe the cluster's racks and switches to other schedulers.
- apiGroups: [kueue.x-k8s.io, kai.scheduler, topology.volcano.sh, scheduling.koordinator.sh]
  resources: [topologies, hypernodes, clusternetworktopologies]
  verbs: [list, watch]
{{ include "kerf.ownerRules" (dict "root" . "verbs" "[get, list, watch]") }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kerf-scheduler-autoscaler, kerf-scheduler-budgets, kerf-scheduler-forecast, kerf-scheduler-kinds, kerf-scheduler-mix, kerf-scheduler-settings, kerf-scheduler-use]
  verbs: [get]
{{- end }}

{{/* A webhook's address and rules. The dict has "root", "verb", which is the webhook's route, and for
other objects than pods "group" and "resource". */}}
{{- define "kerf.webhookTarget" -}}
clientConfig:
  {{- with .root.Values.webhook.url }}
  url: {{ printf "%s/%s" . $.verb | quote }}
  {{- else }}
  service: { name: kerf-webhook, namespace: {{ .root.Release.Namespace }}, path: /{{ .verb }} }
  {{- end }}
rules:
  - apiGroups: [{{ .group | default "" | quote }}]
    apiVersions: [v1]
    operations: [CREATE]
    resources: [{{ .resource | default "pods" }}]
{{- end }}

{{/* The namespaces and objects that a webhook sees. The dict has "root", and may have "label", which
the namespace must then have. */}}
{{- define "kerf.webhookScope" -}}
namespaceSelector:
  {{- with .label }}
  matchLabels: { {{ . }} }
  {{- end }}
  matchExpressions:
    - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ append .root.Values.webhook.ignoredNamespaces .root.Release.Namespace | toJson }}
objectSelector:
  matchExpressions:
    - { key: kerf.dev/webhook, operator: NotIn, values: [ignore] }
{{- end }}

{{/* A mutating webhook that never keeps an object from being created. The dict is for the two
templates above. */}}
{{- define "kerf.optionalWebhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Ignore
timeoutSeconds: 3
{{ include "kerf.webhookTarget" (set . "verb" "mutate") }}
{{ include "kerf.webhookScope" . }}
{{- end }}
