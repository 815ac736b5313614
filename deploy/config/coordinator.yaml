# Settings of samerig-coordinator. The keys are the names in `samerig-coordinator --help`.
# A line such as "#key: value" shows a setting that is not in force.
# Check a change with: samerig-coordinator --config FILE --check-config

# The lab's state, builds and keys, and admin.token.
data: /var/lib/samerig

# Where agents and clients connect, always over TLS and with a token.
listen: ":7400"

# The addresses that go into tokens; by default, this host's name. Set them before making tokens.
#advertise: [lab.example.com:7400, standby.example.com:7400]

# The dashboard, /metrics, /healthz and /readyz. Use ":7401" to serve other machines, over TLS.
http: 127.0.0.1:7401

# Show the dashboard with no token.
#http-open: true
# Where people reach the dashboard, for links in reports and webhooks.
#dashboard-url: https://lab.example.com:7401/

# PostgreSQL in place of SQLite, and a folder of builds that a standby can share.
#store: postgresql://samerig@db.example.com/samerig
#blobs: /srv/samerig/blobs

# How long unused builds and logs are kept. Measurements are kept for good.
#keep-builds: 30d
#keep-logs: 90d

# How long a machine may be silent before its jobs move elsewhere.
#lease: 45s

# Your own certificate in place of the lab's.
#tls-certificate: /etc/samerig/chain.pem
#tls-key: /etc/samerig/key.pem
#tls-authority: /etc/samerig/root.pem

# One of debug, info, warning and error; and text or json.
#log-level: info
#log-format: text

# URLs to call on a regression, a failed batch or a quarantine.
#webhooks:
#  - url: https://chat.example.com/hooks/T0K3N
#    events: [regression, quarantine]
#    branches: [main]

# Slurm partitions to ask for nodes while jobs wait.
#pools:
#  - name: a100
#    partition: gpu
#    max-nodes: 4
#    gpus: 4
#    labels: {gpu.vendor: nvidia}
