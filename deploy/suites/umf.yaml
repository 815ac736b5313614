# The Unified Memory Framework's allocators. They use no GPU: `--target cpu` runs
# them anywhere, and the other targets beside the rest of a batch.
#
# Expects benchmark/umf-benchmark and lib/libumf_proxy.so in each build, or in
# `--with programs=DIR`, and libjemalloc.so and libtbbmalloc_proxy.so in lib/ or
# on the machine.
name: umf
include: common/sycl.yaml
targets: {cpu: {}}
presets: {Full: {}}
parser: google-benchmark
tags: [UMF, allocation, latency, micro]
rows: ^[^/]+/(?P<config>.+)
keep: [real_time, memory_overhead]
group: ${pool}
label: ${config} ${pool}
metrics:
  - {name: memory_overhead, unit: "%", better: lower, label: "FRAGMENTATION_${config} ${pool}"}

benchmarks:
  - name: UMF ${pool}
    matrix:
      pool:
        - glibc
        - os_provider
        - fixed_provider
        - proxy_pool<os_provider>
        - proxy_pool<fixed_provider>
        - disjoint_pool<os_provider>
        - disjoint_pool_stacked<os_provider>
        - jemalloc_pool<os_provider>
        - scalable_pool<os_provider>
    command:
      - ${programs}/benchmark/umf-benchmark
      - --benchmark_format=json
      - --benchmark_filter=^${pool}/

  # The glibc cases again, with another allocator in glibc's place.
  - &preloaded
    name: UMF ${pool}
    matrix: {pool: umfProxy, library: libumf_proxy.so}
    # The loader only warns of a library that it cannot find, and glibc would be
    # measured under the other's name.
    setup: "! env LD_PRELOAD=${library} true 2>&1 | grep 'cannot be preloaded'"
    command:
      - env
      - LD_PRELOAD=${library}
      - ${programs}/benchmark/umf-benchmark
      - --benchmark_format=json
      - --benchmark_filter=^glibc/
  - <<: *preloaded
    matrix: {pool: jemalloc, library: libjemalloc.so}
  - <<: *preloaded
    matrix: {pool: tbbProxy, library: libtbbmalloc_proxy.so}
