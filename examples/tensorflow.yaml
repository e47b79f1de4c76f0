# Synchronous training on 2 pods of 2 GPUs. The strategy finds its peers in TF_CONFIG, which the plugin writes.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: tensorflow
spec:
  plugins:
    tensorflow: []
    svc: [--publish-not-ready-addresses]
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: trainer
              image: tensorflow/tensorflow:2.14.0-gpu
              command:
                - python
                - -c
                - |
                  import tensorflow as tf

                  strategy = tf.distribute.MultiWorkerMirroredStrategy()
                  inputs = tf.random.normal([8192, 1024], seed=1)
                  data = tf.data.Dataset.from_tensor_slices((inputs, tf.reduce_sum(inputs, 1)))
                  with strategy.scope():
                      model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[1024])])
                      model.compile(optimizer="sgd", loss="mse")
                  model.fit(data.repeat().batch(256), epochs=5, steps_per_epoch=100, verbose=2)
              resources:
                limits: {nvidia.com/gpu: 2, cpu: 8, memory: 32Gi}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - {name: shm, emptyDir: {medium: Memory, sizeLimit: 4Gi}}
