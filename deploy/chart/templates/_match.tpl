{{/* The CEL that picks the pods which the API server sends to the webhook. */}}
{{- define "kerf.matchCondition" -}}
(object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
  one.?resources.?limits.orValue({}).exists(name, name.startsWith('kerf.dev/gpu-') ||
    one.resources.limits[name] != '0' &&
    name.matches('^(nvidia[.]com/(gpu|mig-)|koordinator[.]sh/gpu|volcano[.]sh/vgpu-)'))) ||
object.metadata.?labels[?'kerf.dev/gang'].hasValue() ||
object.metadata.?annotations.orValue({}).exists(name, name in [
  'gpu-fraction', 'gpu-memory', 'alibabacloud.com/gpu-milli', 'alibabacloud.com/gpu-count'])
{{- end }}
