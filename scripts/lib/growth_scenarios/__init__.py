"""The workloads of bench/growth, each as a function of its size."""
