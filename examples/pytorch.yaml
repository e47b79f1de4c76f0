# Data-parallel training on 3 pods of 4 GPUs. The plugin numbers the pods; torchrun starts a process per GPU.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pytorch
spec:
  plugins:
    pytorch: []
    svc: [--publish-not-ready-addresses]
  policies:
    # The others cannot go on without a rank, so the whole gang starts again.
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      template: &trainer
        spec:
          restartPolicy: Never
          containers:
            - name: trainer
              image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
              command:
                - torchrun
                - --nnodes=$(WORLD_SIZE)
                - --node-rank=$(RANK)
                - --master-addr=$(MASTER_ADDR)
                - --master-port=$(MASTER_PORT)
                - --nproc-per-node=gpu
                - --no-python
                - python
                - -c
                - |
                  import os
                  import torch

                  gpu = int(os.environ["LOCAL_RANK"])
                  torch.cuda.set_device(gpu)
                  torch.distributed.init_process_group("nccl")
                  model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1024, 1).cuda(), [gpu])
                  optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
                  for _ in range(500):
                      inputs = torch.randn(256, 1024, device="cuda")
                      loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
                      optimizer.zero_grad()
                      loss.backward()
                      optimizer.step()
                  print(f"rank {torch.distributed.get_rank()}: loss {loss.item():.4f}")
                  torch.distributed.destroy_process_group()
              resources:
                limits: {nvidia.com/gpu: 4, cpu: 16, memory: 64Gi}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            # NCCL needs more shared memory than a container's 64 MiB.
            - {name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
    - name: worker
      replicas: 2
      template: *trainer
