# One coordinator, with SQLite on a block volume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: samerig-coordinator
data:
  # Before making tokens, add any address by which clients outside the cluster reach the Service.
  coordinator.yaml: |
    data: /var/lib/samerig
    listen: ":7400"
    advertise: [samerig.samerig.svc:7400]
    http: ":7401"
    log-format: json
---
apiVersion: v1
kind: Service
metadata:
  name: samerig
spec:
  selector: {app.kubernetes.io/name: samerig-coordinator}
  ports:
    - {name: grpc, port: 7400, targetPort: grpc}
    - {name: https, port: 7401, targetPort: https}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: samerig-coordinator
spec:
  serviceName: samerig
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: samerig-coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: samerig-coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7400
        runAsGroup: 7400
        fsGroup: 7400
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: samerig
          command: [samerig-coordinator, --config=/run/samerig/coordinator.yaml]
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: https, containerPort: 7401}
          # A new version may have a large store to migrate.
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/samerig}
            - {name: config, mountPath: /run/samerig, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: samerig-coordinator}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 200Gi}
