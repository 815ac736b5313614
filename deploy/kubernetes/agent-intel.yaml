# An agent on each node that has the label samerig/agent=intel. It takes all of the node's GPUs
# without asking the device plugin, so keep other pods off with a taint.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: samerig-agent-intel
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: samerig-agent-intel}
  template:
    metadata:
      labels: {app.kubernetes.io/name: samerig-agent-intel}
    spec:
      nodeSelector: {samerig/agent: intel}
      tolerations:
        - {key: samerig/agent, operator: Exists}
      # To see other programs on a GPU.
      hostPID: true
      # Jobs run in this pod.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: agent
          image: samerig-intel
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
