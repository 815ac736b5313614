# The smallest useful suite: time two commands of a build.
#   samerig run startup.yaml --base old --candidate new
name: startup
# On a shared VM, gate on processor time and allow 5%.
margin: 5%
gate: [cpu_time]

benchmarks:
  - name: version
    command: [./app, --version]          # a list is run as it is, in the side's build
  - name: convert
    setup: seq 1000000 > numbers.txt     # once a side, and never measured
    command: ./app < numbers.txt         # a string goes to sh
    gate: [cpu_time, peak_memory]
