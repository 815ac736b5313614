# Example alerts for a Samerig lab. Add this file to Prometheus's rule_files.
groups:
  - name: samerig
    rules:
      - alert: SamerigHasNoLeader
        expr: absent(samerig_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No coordinator is serving the lab.
      - alert: SamerigStoreIsFailing
        expr: samerig_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The coordinator cannot commit. Its log gives the cause.
      - alert: SamerigDiskIsFilling
        expr: predict_linear(samerig_disk_free_bytes[6h], 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Builds will fill the disk within a day. Run `samerig gc`, or lower --keep-builds.
      - alert: SamerigDeviceIsQuarantined
        expr: samerig_devices_quarantined > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A device takes no work. `samerig machines` says why.
      - alert: SamerigMachineIsOffline
        expr: samerig_machines{state="offline"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A machine is offline. If it is gone for good, `samerig remove` it.
      - alert: SamerigJobsWaitTooLong
        expr: samerig_oldest_wait_seconds > 4 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A job has waited for four hours. `samerig why` says what for.
      - alert: SamerigManyRetries
        expr: increase(samerig_retries_total[1h]) > 5 + 0.1 * increase(samerig_attempts_total[1h])
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of attempts meet a fault of the lab.
      - alert: SamerigCallsAreSlow
        expr: >
          histogram_quantile(0.99, sum by (le)
            (rate(samerig_rpc_duration_seconds_bucket{method="Submit"}[30m]))) > 5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Submitting takes over five seconds. Check the store's disk.
      - alert: SamerigCertificateExpiresSoon
        expr: samerig_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The coordinator's certificate expires within two weeks.
