{{- $it := dict "root" . "part" "test" }}
{{- $own := default dict .Values.test }}
{{- $shares := and .Values.agent.enabled .Values.agent.shares }}
# `helm test` runs this pod: a CUDA program that prints which GPU it has, and runs kernels on it.
apiVersion: v1
kind: Pod
metadata:
  {{- include "kerf.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  # The webhook leaves Kerf's own namespace alone, so the pod sets what the webhook would add.
  schedulerName: kerf
  {{- with .Values.webhook.toleration }}
  tolerations: [{ key: {{ quote . }}, operator: Exists, effect: NoSchedule }]
  {{- end }}
  {{- with .Values.webhook.runtimeClass }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "kerf.container" $it | nindent 2 }}
      command: [/usr/lib/kerf/kerf-probe, info, launch, "100"]
      resources:
        limits: {{ default (ternary (dict "kerf.dev/gpu-milli" 250) (dict "nvidia.com/gpu" 1) $shares) $own.limits | toJson }}
      env:
        - { name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility" }
        - { name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64 }
        {{- range $name, $value := $own.env }}
        - { name: {{ quote $name }}, value: {{ quote $value }} }
        {{- end }}
      {{- include "kerf.unprivileged" $it | nindent 6 }}
