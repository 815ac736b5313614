#!/bin/bash
# Checks Samerig end to end on a real NVIDIA machine, in a lab of its own:
# discovery, a build against itself, a true slowdown and a foreign process.
# It changes no GPU setting. Arguments go to samerig-agent.
#
# The programs are those of $SAMERIG_BUILD, or else of this installation or of
# the checkout's build folder.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
prefix=$here/../build
[[ -x $here/samerig-cuda-work ]] && prefix=$here/../..
prefix=${SAMERIG_BUILD:-$prefix}
workload=$prefix/libexec/samerig/samerig-cuda-work
rounds=3000000
failures=0

die() {
  echo "check-nvidia: $*" >&2
  exit 2
}

# check CLAIM COMMAND...
check() {
  if "${@:2}"; then
    echo "ok      $1"
  else
    echo "FAILED  $1"
    failures=$((failures + 1))
  fi
}

# Tries a command for two minutes, or until a daemon has died.
eventually() {
  local end=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < end)) && kill -0 "${daemons[-1]}" 2>/dev/null || return 1
    sleep 0.5
  done
}

finish() {
  local status=$?
  exec 4>&-
  for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
    kill "${daemons[i]}" 2>/dev/null || true
    wait "${daemons[i]}" || true
  done
  ((status == 0)) || tail -n 20 "$work"/*.log >&2
  rm -rf "$work"
}

samerig() { "$prefix/bin/samerig" --token-file "$work/lab/admin.token" "$@"; }

# The row of `samerig machines` for a device.
row() { samerig machines | grep -F -- "$1"; }
joined() { samerig machines 2>/dev/null | grep ' idle ' >/dev/null; }
busy() { [[ $(row "$gpu") == *"busy: in use by"* ]]; }
free() { row "$gpu" >/dev/null && ! busy; }

start_lab() {
  "$prefix/bin/samerig-coordinator" --data "$work/lab" --listen "unix:$work/socket" \
    2>"$work/coordinator.log" &
  daemons+=($!)
  eventually test -s "$work/lab/admin.token" || die "the coordinator did not start"
  (umask 077 && samerig token create check --role agent >"$work/agent.token" 2>/dev/null)
  "$prefix/bin/samerig-agent" --data "$work/agent" --token-file "$work/agent.token" \
    --name check "$@" 2>"$work/agent.log" &
  daemons+=($!)
  eventually joined || die "the agent did not join"
}

# found UUID MODEL ADDRESS DRIVER. nvidia-smi writes 00000000:3B:00.0 for 0000:3b:00.0.
found() {
  local address=${3,,}
  [[ $(row "$1") == *"$2"*"$4"* ]] || return 1
  [[ $address == *n/a* ]] || samerig machines --json | grep -F "\"${address: -12}\"" >/dev/null
}

check_discovery() {
  local uuid model address driver mig
  while IFS=, read -r uuid model address driver mig; do
    if [[ $mig == Enabled ]]; then
      check "the MIG instances of $uuid are found" row MIG-
    elif [[ -n ${CUDA_VISIBLE_DEVICES+set} ]] && ! row "$uuid" >/dev/null; then
      echo "skipped $uuid, which CUDA_VISIBLE_DEVICES hides"
    else
      check "$uuid is found, as $model at $address with driver $driver" \
        found "$uuid" "$model" "$address" "$driver"
      [[ $(row "$uuid") =~ busy:|quarantined: ]] || gpu=${gpu:-$uuid}
    fi
  done <<<"${listed//, /,}"
  check "no other NVIDIA GPU is found" test -z "$(
    samerig machines | grep -oE 'GPU-[0-9a-f-]{36}' | grep -vFf <(cut -d, -f1 <<<"$listed")
  )"
}

make_builds() {
  mkdir "$work/base" "$work/slower"
  echo $rounds >"$work/base/rounds"
  echo $((rounds * 6 / 5)) >"$work/slower/rounds"
  cp "$workload" "$work/base/"
  cp "$workload" "$work/slower/"
  cat >"$work/suite.yaml" <<EOF
name: check-nvidia
targets:
  cuda: {needs: {gpu.id: "$gpu"}}
benchmarks:
  - name: stir
    command: ./samerig-cuda-work "\$(cat rounds)"
    metrics: [{name: kernel, regex: 'kernel: (\S+)', unit: ms, better: lower}]
EOF
}

# compare CANDIDATE EXIT_CODE VERDICT. Containers often keep the driver on LD_LIBRARY_PATH.
compare() {
  local code=0
  samerig run "$work/suite.yaml" --base "$work/base" --candidate "$work/$1" --json \
    ${LD_LIBRARY_PATH:+--env "LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} \
    >"$work/report.json" 2>"$work/run.log" || code=$?
  samerig report "$(grep -m1 -oE '\bb[0-9]+\b' "$work/report.json")" || true
  ((code == $2)) && grep -qE "\"verdict\": *\"$3\"" "$work/report.json" &&
    grep -qF "$gpu" "$work/report.json"
}

check_foreign_process() {
  mkfifo "$work/hold"
  CUDA_VISIBLE_DEVICES=$gpu "$workload" hold <"$work/hold" >"$work/holder.log" 2>&1 &
  local holder=$!
  exec 4>"$work/hold"
  eventually test -s "$work/holder.log" || true
  # A job that is offered the GPU must not run on it, and makes the agent look at once.
  local batch
  batch=$(samerig submit "$work/suite.yaml" --candidate "$work/base" 2>"$work/run.log" \
    ${LD_LIBRARY_PATH:+--env "LD_LIBRARY_PATH=$LD_LIBRARY_PATH"}) || true
  check "a foreign process at 0% load makes the GPU busy" eventually busy
  check "the foreign process is left alone" kill -0 $holder
  exec 4>&-
  check "the GPU is free once that process has ended" eventually free
  check "the job that waited for it passes" samerig wait "$batch"
}

[[ -x $workload ]] || die "$workload is missing; build Samerig, or set SAMERIG_BUILD"
listed=$(nvidia-smi --format=csv,noheader \
  --query-gpu=uuid,name,pci.bus_id,driver_version,mig.mode.current) ||
  die "nvidia-smi lists no GPU; this check needs an NVIDIA machine with its driver"

work=$(mktemp -d)
chmod 755 "$work"
daemons=()
gpu=
trap finish EXIT
start_lab "$@"
samerig machines
samerig doctor check
echo
check_discovery
[[ -n $gpu ]] || die "no whole GPU is idle and healthy; see above"
make_builds
check "a build against itself is unchanged" compare base 0 unchanged
check "20% more work is a regression" compare slower 1 regressed
check_foreign_process
((failures == 0)) || {
  echo "$failures failed" >&2
  exit 1
}
echo "All checks passed."
