image:
  repository: kerf # Build it with scripts/image, and push it where your nodes can pull it.
  tag: "" # By default, the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# One of gke, eks, aks and openshift, for what that platform needs. See docs/guides/operator/platforms.md.
platform: ""

logFormat: json

scheduler:
  replicas: 2 # One leads, and the others stand by.
  policy: "" # By default, the program's.
  journalMiB: 0 # Above 0, each replica keeps a journal of that size in /journal.
  extraArgs: []
  resources:
    requests: { cpu: 100m, memory: 256Mi }
  nodeSelector: {}
  tolerations: []

webhook:
  enabled: true
  replicas: 2
  # While it is down, Fail refuses GPU pods and Ignore admits them unchanged.
  failurePolicy: Fail
  takeFrom: [default-scheduler] # Whose pods go to Kerf even if they ask only for whole GPUs.
  runtimeClass: "" # For GPU pods that name none, such as "nvidia".
  toleration: nvidia.com/gpu # The key of the taint on your GPU nodes.
  ignoredNamespaces: [kube-system]
  port: 8443 # Of its pods. The firewall of a private GKE cluster lets the API server reach 10250.
  hostNetwork: false # For an API server that cannot reach pods, as on EKS with an overlay network.
  ipFamilies: [] # Of its Service, such as [IPv6]. By default, the cluster's first.
  url: "" # For a webhook that runs outside the cluster, as https://HOST:PORT.
  extraArgs: []
  resources:
    requests: { cpu: 20m, memory: 64Mi }
  nodeSelector: {}
  tolerations: []

# Scheduling by measured use. Each of the last three turns the first on too.
usage:
  measure: false
  loadAware: false
  tiers: false
  cpuBurstPercent: 100 # Above 100, how far a throttled container's CPU limit may be raised.

defrag:
  enabled: false # It evicts pods, to move them.
  every: 5m
  goal: pods # Only for waiting pods; or also to free "gpus"; or "all", with whole nodes.
  extraArgs: []
  resources:
    requests: { cpu: 50m, memory: 256Mi }
  nodeSelector: {}
  tolerations: []

agent:
  enabled: true
  modelResources: both
  shares: true
  enforce: auto # What holds a container to its share: auto, driver, mps, library or "off".
  watchdog: report # A pod with more GPU memory than its share: report, evict or "off".
  mpsRoot: "" # The folder of MPS control daemons on the host, such as /run/nvidia/mps.
  dra: true # Offer the GPUs to ResourceClaims too, from Kubernetes 1.34 on.
  config: {} # The config file of NVIDIA's device plugin, which is read again when it changes.
  # How a container gets its GPUs: envvar, through NVIDIA's runtime, or cdi-cri. By default, what
  # `config` says, and otherwise envvar, or cdi-cri under the GPU Operator.
  deviceListStrategy: ""
  gpuOperator: false # NVIDIA's GPU Operator manages the nodes' drivers and container toolkit.
  cdiHookPath: "" # The toolkit's nvidia-cdi-hook on the host, if it is not in a usual place.
  driverRoot: / # Where the host has the driver. With gpuOperator, the Operator says where.
  kubeletDir: /var/lib/kubelet
  # It runs on nodes that have any of these labels set to "true".
  gpuNodeLabels: [nvidia.com/gpu.present, feature.node.kubernetes.io/pci-10de.present]
  extraArgs: []
  resources:
    requests: { cpu: 20m, memory: 96Mi }
  nodeSelector: {}
  tolerations: [{ operator: Exists }]

# The pod of `helm test`.
test:
  limits: {} # By default, a share of 250, or one whole GPU if shares are off.
  env: {} # More variables for it, by name.
