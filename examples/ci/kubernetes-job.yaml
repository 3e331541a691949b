# Four pods share the searches, and one that is evicted resumes. Afterwards, with the volume mounted:
#   adaptive report /runs/release/shard-* --output report.html
apiVersion: batch/v1
kind: Job
metadata:
  name: adaptive
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # An eviction is no failure of the shard.
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget }]
      # A mistake in the config would be the same at every try.
      - action: FailJob
        onExitCodes: { containerName: adaptive, operator: In, values: [2] }
  template:
    spec:
      restartPolicy: Never
      securityContext: { fsGroup: 1000 }
      containers:
        - name: adaptive
          # Build the repository's Dockerfile, and push the image to your registry.
          image: registry.example/adaptive:0.1.0
          workingDir: /config
          envFrom:
            - secretRef: { name: adaptive-keys }
          command: [/bin/sh, -c]
          # A verdict of held or breached ends the pod. Any other status is passed on.
          args:
            - |
              shard=`expr $JOB_COMPLETION_INDEX + 1`
              out=/runs/release/shard-$shard
              if [ -e "$out/run.json" ]; then
                adaptive resume "$out"
              else
                adaptive --severity high --strategy pair --strategy tap --shard "$shard/4" --out "$out"
              fi
              status=$?
              [ "$status" -le 1 ] || exit "$status"
          volumeMounts:
            - { name: config, mountPath: /config, readOnly: true }
            - { name: runs, mountPath: /runs }
      volumes:
        # It holds adaptive.yaml.
        - { name: config, configMap: { name: adaptive } }
        # It must be ReadWriteMany.
        - { name: runs, persistentVolumeClaim: { claimName: adaptive-runs } }
