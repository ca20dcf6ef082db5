apiVersion: v2
name: reach
description: One region of Agent-Reach hubs
type: application
version: 0.1.0
# Pods are numbered from 1, as hubs are.
kubeVersion: ">=1.27.0-0"
