# An agent on each node that has the label samerig/agent=nvidia. It takes all of the node's GPUs
# without asking the device plugin, so keep other pods off with a taint.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: samerig-agent-nvidia
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: samerig-agent-nvidia}
  template:
    metadata:
      labels: {app.kubernetes.io/name: samerig-agent-nvidia}
    spec:
      nodeSelector: {samerig/agent: nvidia}
      tolerations:
        - {key: samerig/agent, operator: Exists}
        - {key: nvidia.com/gpu, operator: Exists}
      # The NVIDIA Container Toolkit's runtime brings the driver's libraries.
      runtimeClassName: nvidia
      # To see other programs on a GPU.
      hostPID: true
      # Jobs run in this pod.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: agent
          image: samerig
          command:
            - samerig-agent
            - --data=/var/lib/samerig-agent
            - --token-file=/run/samerig/token
            - --name=$(NODE)
            - --log-format=json
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          # To make each job's namespaces and cgroups, and to open the GPUs.
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          # No CPU limit, since throttling would be part of every measurement.
          resources:
            requests: {cpu: "1", memory: 256Mi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/samerig-agent}
            - {name: token, mountPath: /run/samerig, readOnly: true}
      volumes:
        # The machine's secret and unsent results must outlive the pod.
        - name: data
          hostPath: {path: /var/lib/samerig-agent, type: DirectoryOrCreate}
        - name: token
          secret: {secretName: samerig-agent, defaultMode: 0400}
