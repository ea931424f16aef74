# The Queues of two teams in one department, with a Reservation and a gang. Use this file with
# kubectl apply or kerf replay --jobs.
apiVersion: v1
kind: Namespace
metadata: { name: research }
---
apiVersion: v1
kind: Namespace
metadata: { name: serving }
---
apiVersion: kerf.dev/v1alpha1
kind: Queue
metadata: { name: ml }
spec:
  limit: { nvidia.com/gpu: 12 }
---
apiVersion: kerf.dev/v1alpha1
kind: Queue
metadata: { name: research }
spec:
  parent: ml
  namespaces: [research]
  guarantee: { nvidia.com/gpu: 2 }
  minRunTime: 10m
---
apiVersion: kerf.dev/v1alpha1
kind: Queue
metadata: { name: serving }
spec:
  parent: ml
  namespaces: [serving]
  guarantee: { nvidia.com/gpu: 2 }
  weight: 2
---
apiVersion: kerf.dev/v1alpha1
kind: Reservation
metadata: { name: demo, namespace: serving }
spec:
  lifetime: 8h
  owners: [{ pod: demo }]
  template:
    spec:
      containers: [{ name: main, resources: { limits: { kerf.dev/gpu-milli: 500 } } }]
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  namespace: research
  labels: { kerf.dev/gang: train }
  annotations: { kerf.dev/gang-size: "2", kerf.dev/run-time: 2h }
spec:
  schedulerName: kerf
  containers:
    - { name: main, image: "registry.k8s.io/pause:3.10", resources: { limits: { nvidia.com/gpu: 2 } } }
---
apiVersion: v1
kind: Pod
metadata:
  name: train-1
  namespace: research
  labels: { kerf.dev/gang: train }
  annotations: { kerf.dev/gang-size: "2", kerf.dev/run-time: 2h }
spec:
  schedulerName: kerf
  containers:
    - { name: main, image: "registry.k8s.io/pause:3.10", resources: { limits: { nvidia.com/gpu: 2 } } }
---
apiVersion: v1
kind: Pod
metadata:
  name: demo
  namespace: serving
  annotations: { kerf.dev/run-time: 30m }
spec:
  schedulerName: kerf
  containers:
    - { name: main, image: "registry.k8s.io/pause:3.10", resources: { limits: { kerf.dev/gpu-milli: 500 } } }
