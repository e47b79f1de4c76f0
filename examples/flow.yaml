# prepare, then train, then evaluate. The commands stand in for real ones.
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: prepare
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.36.1
              command: [echo, preparing the data]
              resources:
                limits: {cpu: 2, memory: 4Gi}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: train
spec:
  tasks:
    - name: worker
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: nvidia/cuda:12.4.1-base-ubuntu22.04
              command: [sh, -c, echo "training for $EPOCHS epochs" && nvidia-smi -L]
              env:
                - {name: EPOCHS, value: "1"}
              resources:
                limits: {nvidia.com/gpu: 2, cpu: 8, memory: 32Gi}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobTemplate
metadata:
  name: evaluate
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: nvidia/cuda:12.4.1-base-ubuntu22.04
              command: [nvidia-smi, -L]
              resources:
                limits: {nvidia.com/gpu: 1, cpu: 4, memory: 16Gi}
---
apiVersion: flow.volcano.sh/v1alpha1
kind: JobFlow
metadata:
  name: release
spec:
  flows:
    - name: prepare
    - name: train
      dependsOn: {targets: [prepare]}
      patch:  # This flow trains for longer than the template, on more pods.
        jobSpec:
          tasks:
            - name: worker
              replicas: 2
              template:
                spec:
                  containers:
                    - name: main
                      env:
                        - {name: EPOCHS, value: "20"}
    - name: evaluate
      dependsOn: {targets: [train]}
