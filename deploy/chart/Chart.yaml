apiVersion: v2
name: kerf
description: A GPU scheduler for Kubernetes, with its webhook and node agent
version: 0.2.0
appVersion: 0.2.0
# From 1.32 on, a pod's token names its node, which the agent's admission policy relies on.
kubeVersion: ">=1.32.0-0"
