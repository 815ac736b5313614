# Only a runtime library changed: each build is a lib/ folder, which goes first on the library
# path, and both sides share the same benchmark programs.
#   samerig run runtime.yaml --base @merge-base:main --candidate install --with programs=bench
name: runtime
inputs: [programs]

benchmarks:
  - name: micro
    command: ["${programs}/micro", --benchmark_format=json]
    parser: google-benchmark             # one result for each row that it prints

  - name: graph-replay
    command: ["${programs}/graph_replay", --benchmark_format=json]
    parser: google-benchmark
    allow_failure: crashes on drivers before 25.18   # listed, and does not fail the batch
