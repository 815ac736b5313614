# Settings of samerig-agent. The keys are the names in `samerig-agent --help`.
# A line such as "#key: value" shows a setting that is not in force.
# Check a change with: samerig-agent --config FILE --check-config

# Holds the agent's secret, its cache of builds, and results not yet sent. Use a local disk.
data: /var/lib/samerig-agent

# What `samerig token create NAME --role agent` printed. Keep the file private.
token-file: /etc/samerig/agent.token

# The machine's name in the lab; by default, the host name.
#name: rig1

# Labels that jobs can ask for, beside those that it finds by itself.
#label: {rack: 3, cooling: water}

# An address to dial in place of the token's.
#server: lab.example.com:7400

# Lock GPU clocks and the CPU governor during each job. Leave it off on a borrowed machine.
#lock-clocks: true

# Run one job on each GPU at once. Try `samerig calibrate` with and without it.
#job-per-gpu: true

# The user that runs the jobs, and the limits of a job that sets none itself.
#job-user: samerig-job
#job-memory: 64GiB
#job-disk: 256GiB
#job-processes: 8192

# Disk use.
#cache-size: 100GiB
#setup-cache-size: 20GiB
#min-free-disk: 1GiB

# One of debug, info, warning and error; and text or json.
#log-level: info
#log-format: text
