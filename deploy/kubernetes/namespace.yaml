apiVersion: v1
kind: Namespace
metadata:
  name: samerig
  labels:
    # The agents need it. The coordinator would pass as `restricted`.
    pod-security.kubernetes.io/enforce: privileged
