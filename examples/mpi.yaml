# An all-reduce over 2 pods of 4 GPUs, launched through SSH. Any image with Open MPI and sshd will do;
# this one is built for GPUs up to the A100.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mpi
spec:
  plugins:
    mpi: []  # Brings svc and ssh with it.
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      dependsOn: {name: [worker]}  # Until every sshd answers.
      policies:
        - {event: TaskCompleted, action: CompleteJob}  # The workers would wait for ever.
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: launcher
              image: horovod/horovod:0.28.1
              command:
                - sh
                - -ec
                - |
                  awk '{ print $0 " slots=4" }' /etc/volcano/worker.host > /tmp/hosts
                  mpirun --allow-run-as-root --hostfile /tmp/hosts --bind-to none \
                    -x PATH -x LD_LIBRARY_PATH python -c "$PROGRAM"
              env:
                - name: PROGRAM
                  value: |
                    import horovod.torch as hvd
                    import torch

                    hvd.init()
                    torch.cuda.set_device(hvd.local_rank())
                    total = hvd.allreduce(torch.ones(1, device="cuda"), op=hvd.Sum)
                    print(f"rank {hvd.rank()} counts {total.item():.0f} GPUs")
              resources:
                limits: {cpu: 1, memory: 2Gi}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: sshd
              image: horovod/horovod:0.28.1
              command: [sh, -c, mkdir -p /run/sshd && /usr/sbin/sshd -D -e]
              readinessProbe:
                tcpSocket: {port: 22}
              resources:
                limits: {nvidia.com/gpu: 4, cpu: 16, memory: 64Gi}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - {name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
