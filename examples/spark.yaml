# A standalone Spark cluster that is placed as one gang and lasts as long as its driver. Spark creates no
# pods here, so it needs no service account. It takes no GPU, which leaves them to the training that it feeds.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: spark
spec:
  plugins:
    svc: [--publish-not-ready-addresses]  # The master binds to its own name before it is ready.
  tasks:
    - name: master
      replicas: 1
      policies:
        - {event: PodEvicted, action: RestartJob}
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: master
              image: apache/spark:3.5.3
              command: [/opt/spark/bin/spark-class, org.apache.spark.deploy.master.Master]
              args: [--host, $(VC_MASTER_HOSTS), --port, "7077"]
              readinessProbe:
                tcpSocket: {port: 7077}
              resources:
                limits: {cpu: 1, memory: 2Gi}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: worker
              image: apache/spark:3.5.3
              command: [/opt/spark/bin/spark-class, org.apache.spark.deploy.worker.Worker]
              args: [--cores, "4", --memory, 12g, --work-dir, /tmp/work, "spark://$(VC_MASTER_HOSTS):7077"]
              resources:
                limits: {cpu: 4, memory: 16Gi}
    - name: driver
      replicas: 1
      dependsOn: {name: [master, worker]}
      policies:
        - {event: TaskCompleted, action: CompleteJob}
        - {event: PodFailed, action: RestartJob}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: driver
              image: apache/spark:3.5.3
              command: [/opt/spark/bin/run-example]
              args:
                - --master
                - spark://$(VC_MASTER_HOSTS):7077
                - --conf
                - spark.driver.host=$(VC_DRIVER_HOSTS)
                - --conf
                - spark.driver.bindAddress=0.0.0.0
                - SparkPi
                - "1000"
              resources:
                limits: {cpu: 1, memory: 2Gi}
