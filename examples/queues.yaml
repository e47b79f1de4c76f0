# A department with two teams. Either may borrow the other's idle GPUs, and gives them back when asked.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research
spec:
  deserved: {nvidia.com/gpu: 16}
  capability: {nvidia.com/gpu: 24}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research-training
spec:
  parent: research
  deserved: {nvidia.com/gpu: 12}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: research-experiments
spec:
  parent: research
  deserved: {nvidia.com/gpu: 4}
  capability: {nvidia.com/gpu: 8}
  limits: {maxRunTime: 4h}
