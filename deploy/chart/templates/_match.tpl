{{/*
The CEL expression that selects the pods which the API server sends to the webhook. A pod that
matches is rejected while the webhook is down, so the expression mirrors
interest_in() in src/controlplane/webhook/pod_review.cpp. Kerf's own resource names and gang
label always match. Other GPU requests match only if Kerf would replace the pod's scheduler.

Kubernetes 1.32 has no comprehension with two variables. A match condition cannot declare variables
either, so exists() on a list of one item binds `scheduler`, and another binds `notes`.
*/}}
{{- define "kerf.matchCondition" -}}
{{- $listed := .Values.webhook.takeFrom | default list -}}
{{- $replaced := list "default-scheduler" "hami-scheduler" "koord-scheduler" "kai-scheduler" "volcano" "simon-scheduler" -}}
[object.spec.?schedulerName.orValue('default-scheduler')].exists(scheduler,
[object.metadata.?annotations.orValue({})].exists(notes,
  object.metadata.?labels[?'kerf.dev/gang'].hasValue() ||
  (object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
    one.?resources.?limits.orValue({}).exists(name, name.startsWith('kerf.dev/gpu-'))) ||
  (scheduler == 'kerf' ||
    scheduler in {{ concat $listed $replaced | uniq | toJson }} &&
    !has(object.spec.workloadRef)) &&
  ((object.spec.?containers.orValue([]) + object.spec.?initContainers.orValue([])).exists(one,
    one.?resources.?limits.orValue({}).exists(name, one.resources.limits[name] != '0' &&
      (name.matches('^(nvidia[.]com/gpu(mem|cores)|koordinator[.]sh/gpu|volcano[.]sh/vgpu-)') ||
        name.matches('^(nvidia[.]com/(gpu$|gpu-|mig-)|amd[.]com/(gpu$|gpu-|.px_nps))') &&
        !name.endsWith('.shared') &&
        (scheduler in {{ append $listed "kerf" | toJson }} || notes.exists(key, key.matches(
          '^((nvidia[.]com/|volcano[.]sh/vgpu-)(no)?use-gpu|alibabacloud[.]com/gpu-index$)')))))) ||
    'alibabacloud.com/gpu-milli' in notes || 'alibabacloud.com/gpu-count' in notes ||
    scheduler in ['kerf', 'kai-scheduler'] && ('gpu-fraction' in notes || 'gpu-memory' in notes) ||
    notes[?'gpu-fraction'].orValue('').matches('^(0*[.][0-9]*[1-9][0-9]*|1([.]0*)?)$'))))
{{- end }}

{{/*
The CEL expression that selects the other pods that may belong with pods of Kerf's: those that a
workload other than a Deployment or a DaemonSet owns, and those that name a gang or a workload.
*/}}
{{- define "kerf.memberCondition" -}}
object.spec.?schedulerName.orValue('') != 'kerf' && !has(object.spec.nodeName) &&
(object.metadata.?ownerReferences.orValue([]).exists(owner, !(owner.kind in ['ReplicaSet', 'DaemonSet'])) ||
  has(object.spec.schedulingGroup) ||
  object.metadata.?labels.orValue({}).exists(key, key.matches(
    '^(scheduling[.]x-k8s[.]io/pod-group$|pod-group[.]scheduling[.]sigs[.]k8s[.]io|sparkoperator[.]k8s[.]io/app-name$)')) ||
  object.metadata.?annotations.orValue({}).exists(key, key.matches(
    '^(gang[.]scheduling[.]koordinator[.]sh/name|scheduling[.](k8s[.]io|volcano[.]sh)/group-name|pod-group-name)$')))
{{- end }}
