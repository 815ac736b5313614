# One program at several sizes on two kinds of GPU, judged by the numbers that it prints.
#   samerig run kernels.yaml --base level_zero=old-l0 --base cuda=old-cuda \
#                       --candidate level_zero=new-l0 --candidate cuda=new-cuda
#   samerig run kernels.yaml --target cuda:gpu.model='*H100*' --base old --candidate new
name: kernels

targets:
  level_zero:
    needs: {gpu.vendor: intel}
    env: {ONEAPI_DEVICE_SELECTOR: "level_zero:gpu"}
  cuda:
    needs: {gpu.vendor: nvidia, gpu.memory: ">=16GiB"}
    env: {ONEAPI_DEVICE_SELECTOR: "cuda:gpu"}

benchmarks:
  - name: gemm/${type}/${size}           # six benchmarks, each a job on each target
    group: gemm                          # reports give a geometric mean for each group
    matrix: {type: [f16, f32], size: [256, 1024, 4096]}
    command: [./gemm, --type, "${type}", --size, "${size}"]
    metrics:
      - {name: time, regex: 'median: (\S+) us', unit: us, better: lower}
      - {name: throughput, regex: '(\S+) GFLOP/s', unit: GFLOP/s, better: higher}
    gate: [time]                         # throughput is shown, and decides nothing

  - name: peer-copy
    only: [cuda]                         # listed as skipped on the other target
    devices: 2
    timeout: 2m
    command: [./peer_copy]
    metrics:
      - {name: bandwidth, regex: 'bw: (\S+)', unit: GB/s, better: higher, margin: 5%}
