# Every night, takes one GPU and prints its state.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: gpu-report
spec:
  schedule: "30 4 * * *"
  timeZone: Europe/Paris
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      tasks:
        - name: report
          replicas: 1
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: report
                  image: nvidia/cuda:12.4.1-base-ubuntu22.04
                  command: [nvidia-smi, --query]
                  resources:
                    limits: {nvidia.com/gpu: 1, cpu: 1, memory: 1Gi}
