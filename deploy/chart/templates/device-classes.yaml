{{- /* Helm knows of a kind only when it talks to a cluster. So deploy/kerf.yaml lacks these classes,
and can be applied to every Kubernetes version. */}}
{{- if and .Values.agent.dra (.Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass") }}
{{ .Files.Get "device-classes.yaml" }}
{{- end }}
