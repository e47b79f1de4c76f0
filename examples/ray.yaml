# A Ray cluster of 2 workers with 2 GPUs each, which lasts as long as its driver. The plugin supplies the
# `ray start` commands of the containers named head and worker, and the Service ray-head-svc.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: ray
spec:
  plugins:
    ray: []
    svc: [--publish-not-ready-addresses]
  tasks:
    - name: head
      replicas: 1
      policies:
        - events: [PodFailed, PodEvicted]  # The cluster's state goes with it.
          action: RestartJob
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: rayproject/ray:2.40.0-py311-gpu
              env:
                - {name: NVIDIA_VISIBLE_DEVICES, value: void}  # The image would claim every GPU of the node.
              readinessProbe:
                tcpSocket: {port: 8265}
              resources:
                limits: {cpu: 2, memory: 8Gi}
              volumeMounts: &mounts
                - {name: shm, mountPath: /dev/shm}
          volumes: &volumes
            - {name: shm, emptyDir: {medium: Memory}}  # For the object store.
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure  # A worker gives up if the head is slow to start.
          containers:
            - name: worker
              image: rayproject/ray:2.40.0-py311-gpu
              resources:
                limits: {nvidia.com/gpu: 2, cpu: 8, memory: 32Gi}
              volumeMounts: *mounts
          volumes: *volumes
    - name: driver
      replicas: 1
      dependsOn: {name: [head, worker]}
      policies:
        - {event: TaskCompleted, action: CompleteJob}
        - {event: PodFailed, action: RestartJob}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: driver
              image: rayproject/ray:2.40.0-py311
              command: [python, -c]
              args:
                - |
                  import ray

                  ray.init("ray://ray-head-svc:10001")

                  @ray.remote(num_gpus=1)
                  def gpu_of_task():
                      return ray.util.get_node_ip_address(), ray.get_gpu_ids()

                  print(ray.get([gpu_of_task.remote() for _ in range(4)]))
              resources:
                limits: {cpu: 1, memory: 2Gi}
