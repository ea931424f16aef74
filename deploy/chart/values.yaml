# scripts/reference writes docs/reference/chart-values.md from the comment above each value.

# The container image, which holds all of Kerf's programs.
image:
  # The image's repository, which your nodes must be able to pull from. scripts/image builds the
  # image.
  repository: kerf
  # The image's tag. If empty, the chart's appVersion.
  tag: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
  # The names of the Secrets that hold credentials for the registry.
  pullSecrets: []

# Adds what a managed platform needs: gke, eks, aks or openshift. Leave it empty elsewhere. See
# docs/guides/operator/platforms.md.
platform: ""

# The format of the log lines of every component: text or json.
logFormat: json

# The scheduler, which binds the pods that have `schedulerName: kerf`.
scheduler:
  # The number of replicas. One is the leader, and the others stand by.
  replicas: 2
  # The scoring policy. If empty, the default of `kerf scheduler`.
  policy: ""
  # If above 0, each replica keeps a journal of up to this many MiB in /journal, for `kerf journal`
  # to replay.
  journalMiB: 0
  # Whether a queue may reclaim GPUs up to its fair share, and not only up to its guarantee.
  preemptForFairShare: false
  # Whether to publish a metric series for each pod with GPUs, from which `kerf accounting` works.
  accounting: false
  # More flags for `kerf scheduler`.
  extraArgs: []
  # The resource requests and limits of the scheduler's container.
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  # The node selector of the scheduler's pods.
  nodeSelector: {}
  # The tolerations of the scheduler's pods.
  tolerations: []

# Further kinds of object whose pods are a gang, in the form that docs/reference/workloads.md gives.
workloadKinds: []

# The admission webhook, which sends new GPU pods to Kerf.
webhook:
  # Whether to install the webhook. Without it, a pod must set `schedulerName: kerf` itself.
  enabled: true
  # The number of replicas.
  replicas: 2
  # What happens to new GPU pods while the webhook is down: Fail rejects them, and Ignore admits
  # them unchanged.
  failurePolicy: Fail
  # The schedulers whose GPU pods are sent to Kerf even if they request only whole GPUs.
  takeFrom: [default-scheduler]
  # The RuntimeClass to set on GPU pods that name none, such as nvidia. If empty, none is set.
  runtimeClass: ""
  # The key of the taint on your GPU nodes, which GPU pods are given a toleration for. If empty, no
  # toleration is added.
  toleration: nvidia.com/gpu
  # Whether every Job with GPUs gets the failure policy that keeps preemptions from counting against
  # its backoffLimit. If false, only a Job that asks for it does.
  ignoreDisruptions: false
  # The namespaces whose pods the webhook leaves alone, in addition to Kerf's own.
  ignoredNamespaces: [kube-system]
  # The port that the webhook's pods listen on. On a private GKE cluster, use 10250, which the
  # firewall lets the API server reach.
  port: 8443
  # Whether the webhook uses the host's network. Turn this on if the API server cannot reach pods,
  # as on EKS with an overlay network.
  hostNetwork: false
  # The IP families of the webhook's Service, such as [IPv6]. If empty, the cluster's primary
  # family.
  ipFamilies: []
  # The address of a webhook that runs outside the cluster, as https://HOST:PORT. If empty, the API
  # server calls the Service.
  url: ""
  # More flags for `kerf webhook`.
  extraArgs: []
  # The resource requests and limits of the webhook's container.
  resources:
    requests: { cpu: 20m, memory: 64Mi }
  # The node selector of the webhook's pods.
  nodeSelector: {}
  # The tolerations of the webhook's pods.
  tolerations: []

# Scheduling by measured use. loadAware, tiers and cpuBurstPercent each turn measuring on too.
usage:
  # Whether the agents measure what nodes and pods use, and publish it as NodeUsage objects.
  measure: false
  # Whether the scheduler keeps pods off nodes whose measured load is high.
  loadAware: false
  # Whether unused CPU and memory are reclaimed for pods of the mid and batch tiers.
  tiers: false
  # How far the CPU limit of a throttled container may be raised, as a percentage of its own limit.
  # 100 turns bursts off.
  cpuBurstPercent: 100

# Asking Cluster Autoscaler or Karpenter for the nodes that waiting pods need.
autoscaler:
  # How the scheduler asks: none, stand-in-pods, or provisioning-request, which only Cluster
  # Autoscaler understands.
  mode: none
  # If above 0, no node is asked for that would bring the cluster above this many GPUs.
  maxGpus: 0

# The defragmenter, which runs `kerf defrag --apply` as a controller.
defrag:
  # Whether to install the defragmenter. It moves pods by evicting them.
  enabled: false
  # How often it makes a new plan.
  every: 5m
  # What it moves pods for: `pods` makes room for waiting pods, `gpus` also empties shared GPUs, and
  # `all` also empties all GPUs of a node. `racks` makes room for pods, and empties whole racks.
  goal: pods
  # More flags for `kerf defrag`.
  extraArgs: []
  # The resource requests and limits of the defragmenter's container.
  resources:
    requests: { cpu: 50m, memory: 256Mi }
  # The node selector of the defragmenter's pods.
  nodeSelector: {}
  # The tolerations of the defragmenter's pods.
  tolerations: []

# The node agent, which offers each node's GPUs to the kubelet in place of NVIDIA's device plugin.
agent:
  # Whether to install the agent's DaemonSet.
  enabled: true
  # Which resource names a GPU is offered under: `off` is nvidia.com/gpu only, `split` is its
  # model's name only, and `both` is both names. Write "off" in quotes.
  modelResources: both
  # Whether to offer fractions of GPUs as kerf.dev/gpu-milli.
  shares: true
  # How to offer MIG instances: none, single, mixed, or dynamic, which creates them on demand. If
  # empty, what `config` says, or else none.
  migStrategy: ""
  # How a container is limited to its GPU share: driver, mps, library or "off". With auto, the first
  # of these that the node supports.
  enforce: auto
  # What to do when a pod uses more GPU memory than its share: report it in an event, also evict it,
  # or nothing ("off").
  watchdog: report
  # The folder of the MPS control daemons on the host, such as /run/nvidia/mps. If empty, MPS is not
  # used.
  mpsRoot: ""
  # Whether to offer the GPUs to ResourceClaims too, which needs Kubernetes 1.34 or later.
  dra: true
  # The agent's config file, in the format of NVIDIA's device plugin. The agent reloads it when it
  # changes.
  config: {}
  # How a container gets its GPUs, such as envvar, through NVIDIA's runtime, or cdi-cri. If empty,
  # cdi-cri with gpuOperator, and otherwise what `config` says, or else envvar.
  deviceListStrategy: ""
  # Whether NVIDIA's GPU Operator manages the nodes' drivers and container toolkit.
  gpuOperator: false
  # The path of the container toolkit's nvidia-cdi-hook on the host. If empty, the usual folders are
  # searched.
  cdiHookPath: ""
  # The folder on the host under which NVIDIA's driver is installed. With gpuOperator, the Operator
  # names the folder instead.
  driverRoot: /
  # The kubelet's root folder on the host.
  kubeletDir: /var/lib/kubelet
  # The agent runs on the nodes that have any of these labels set to "true". If the list is empty,
  # it runs on all nodes.
  gpuNodeLabels: [nvidia.com/gpu.present, feature.node.kubernetes.io/pci-10de.present, amd.com/gpu.present]
  # More flags for `kerf-agent`.
  extraArgs: []
  # The resource requests and limits of the agent's container.
  resources:
    requests: { cpu: 20m, memory: 96Mi }
  # The node selector of the agent's pods.
  nodeSelector: {}
  # The tolerations of the agent's pods.
  tolerations: [{ operator: Exists }]

# The pod that `helm test` runs.
test:
  # The resource limits of the test pod. If empty, a quarter of a GPU, or one whole GPU if shares
  # are off.
  limits: {}
  # More environment variables for the test pod, by name.
  env: {}
