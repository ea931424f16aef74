{{- /* Only a real cluster is known to have a kind, so the plain manifests suit every version. */}}
{{- if and .Values.agent.dra (.Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass") }}
{{ .Files.Get "device-classes.yaml" }}
{{- end }}
