{{- $own := .Values.agent }}
{{- $platform := default "" .Values.platform }}
{{- $underOperator := default false $own.gpuOperator }}
{{- /* GKE installs the driver in a folder of its own, and has no container toolkit. */}}
{{- $googlesDriver := and (eq $platform "gke") (eq $own.driverRoot "/") (not $underOperator) }}
{{- $driverRoot := ternary "/home/kubernetes/bin/nvidia" $own.driverRoot $googlesDriver }}
{{- $args := list (printf "--model-resources=%s" $own.modelResources) (printf "--shares=%t" $own.shares) }}
{{- $args = concat $args (list (printf "--kubelet-dir=%s" $own.kubeletDir) (printf "--nvidia-driver-root=%s" $driverRoot)) }}
{{- $args = concat $args (list "--config-file=/etc/kerf/config.yaml" "--fail-on-init-error=false" "--host-root=/host") }}
{{- /* `helm upgrade --reuse-values` from a release that lacked agent.dra leaves that value unset. */}}
{{- $args = append $args (printf "--dra=%t" (default false $own.dra)) }}
{{- $usage := .Values.usage }}
{{- $bursts := gt (int $usage.cpuBurstPercent) 100 }}
{{- $measures := or $usage.measure $usage.loadAware $usage.tiers $bursts }}
{{- $enforce := default "auto" $own.enforce }}
{{- $watchdog := default "report" $own.watchdog }}
{{- $args = concat $args (list (printf "--enforce=%s" $enforce) (printf "--watchdog=%s" $watchdog)) }}
{{- $cgroups := or $measures (and $own.shares (has $enforce (list "auto" "driver"))) }}
{{- if $cgroups }}
{{- $args = append $args "--cgroup-root=/host-cgroup" }}
{{- end }}
{{- with $own.mpsRoot }}
{{- $args = append $args (printf "--mps-root=%s" .) }}
{{- end }}
{{- if $measures }}
{{- $args = concat $args (list "--measure" (printf "--tiers=%t" $usage.tiers)) }}
{{- $args = append $args (printf "--cpu-burst-percent=%d" (int $usage.cpuBurstPercent)) }}
{{- end }}
{{- with default (ternary "cdi-cri" "" $underOperator) $own.deviceListStrategy }}
{{- $args = append $args (printf "--device-list-strategy=%s" .) }}
{{- end }}
{{- with $own.migStrategy }}
{{- $args = append $args (printf "--mig-strategy=%s" .) }}
{{- end }}
{{- if $underOperator }}
{{- $args = append $args "--gpu-operator" }}
{{- end }}
{{- if $googlesDriver }}
{{- $args = append $args "--pass-driver-files" }}
{{- end }}
{{- with $own.cdiHookPath }}
{{- $args = append $args (printf "--nvidia-cdi-hook-path=%s" .) }}
{{- end }}
{{- $it := dict "root" . "part" "agent" "args" $args "scheme" "HTTP" "port" 8080 -}}
{{ include "kerf.account" $it }}
---
# RBAC cannot limit an agent to its own Node, so the admission policy kerf-agent does that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kerf-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The agent needs these even with DRA off, to delete its slices and release its last claims.
  - { apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch, create, update, delete] }
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get] }
  {{- if $measures }}
  - { apiGroups: [kerf.dev], resources: [nodeusages], verbs: [create, patch] }
  # The agent needs this even with CPU bursts off, to restore limits that it raised earlier.
  - { apiGroups: [""], resources: [pods/resize], verbs: [patch] }
  {{- end }}
{{- if $own.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
data:
  config.yaml: {{ merge (dict "version" "v1") $own.config | toYaml | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
spec:
  selector:
    matchLabels: {{ include "kerf.labels" $it }}
  template:
    metadata:
      labels: {{ include "kerf.labels" $it }}
    spec:
      priorityClassName: system-node-critical
      {{- with $own.gpuNodeLabels }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range . }}
              - matchExpressions: [{ key: {{ quote . }}, operator: In, values: ["true"] }]
              {{- end }}
              {{- /* On GKE, this is the label that keeps Google's own device plugin off a node. */}}
              {{- with get (dict
                "gke" "{ key: gke-no-default-nvidia-gpu-device-plugin, operator: In, values: ['true'] }"
                "eks" "{ key: karpenter.k8s.aws/instance-gpu-manufacturer, operator: In, values: [nvidia] }"
                "aks" "{ key: kubernetes.azure.com/accelerator, operator: In, values: [nvidia] }") $platform }}
              - matchExpressions: [{{ . }}]
              {{- end }}
      {{- end }}
      {{- $plugins := printf "%s/device-plugins" $own.kubeletDir | quote }}
      {{- $listing := printf "%s/pod-resources" $own.kubeletDir | quote }}
      {{- $registry := printf "%s/plugins_registry" $own.kubeletDir | quote }}
      {{- if or $measures (and $own.shares (ne $watchdog "off")) }}
      hostPID: true # The driver identifies the processes on a GPU by their ids on the host.
      {{- end }}
      volumes:
        {{- with $own.mpsRoot }}
        - { name: mps, hostPath: { path: {{ quote . }}, type: DirectoryOrCreate } }
        {{- end }}
        {{- if $cgroups }}
        - { name: cgroup, hostPath: { path: /sys/fs/cgroup } }
        {{- end }}
        {{- if $measures }}
        - { name: history, hostPath: { path: /var/lib/kerf, type: DirectoryOrCreate } }
        {{- end }}
        - { name: plugins, hostPath: { path: {{ $plugins }} } }
        - { name: pod-resources, hostPath: { path: {{ $listing }} } }
        - { name: registry, hostPath: { path: {{ $registry }} } }
        - { name: host, hostPath: { path: / } }
        {{- /* The GPU Operator names the driver's root itself, and unmounts it for upgrades. */}}
        {{- if not $underOperator }}
        - { name: driver, hostPath: { path: {{ quote $driverRoot }} } }
        {{- end }}
        - { name: cdi, hostPath: { path: /var/run/cdi, type: DirectoryOrCreate } }
        - { name: config, configMap: { name: kerf-agent } }
      {{- include "kerf.pod" $it | nindent 6 }}
          command: [kerf-agent]
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            {{- if not (hasKey (dig "flags" "plugin" dict $own.config) "passDeviceSpecs") }}
            # Without this, a container loses its GPUs when the kubelet's CPU manager updates it.
            - { name: PASS_DEVICE_SPECS, value: "true" }
            {{- end }}
          # The agent needs root to open the GPUs' device nodes and the kubelet's sockets.
          securityContext: { privileged: true, runAsUser: 0 }
          volumeMounts:
            {{- if $own.mpsRoot }}
            - { name: mps, mountPath: /mps, readOnly: true }
            {{- end }}
            {{- if $cgroups }}
            - { name: cgroup, mountPath: /host-cgroup }
            {{- end }}
            {{- if $measures }}
            - { name: history, mountPath: /var/lib/kerf }
            {{- end }}
            - { name: plugins, mountPath: {{ $plugins }} }
            - { name: pod-resources, mountPath: {{ $listing }} }
            - { name: registry, mountPath: {{ $registry }} }
            - { name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer }
            {{- if not $underOperator }}
            - { name: driver, mountPath: /driver-root, readOnly: true, mountPropagation: HostToContainer }
            {{- end }}
            - { name: cdi, mountPath: /var/run/cdi }
            - { name: config, mountPath: /etc/kerf, readOnly: true }
{{- end }}
