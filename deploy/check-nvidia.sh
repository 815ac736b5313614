#!/bin/bash
# Checks Samerig end to end on a real NVIDIA machine, in a lab of its own:
# discovery, isolation, a build against itself, a true slowdown and a foreign
# process. It changes no GPU setting. Arguments go to samerig-agent.
#
# Jobs must reach `full` isolation as root, and `namespaces` otherwise; to accept
# less, pass --isolation LEVEL. Every launch's values are written to
# $SAMERIG_NOISE_FILE, by default ./samerig-noise.json.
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
launches=48
noise_file=${SAMERIG_NOISE_FILE:-samerig-noise.json}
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
  write_noise_file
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
  local uuid model address driver mig state
  while IFS=, read -r uuid model address driver mig; do
    if [[ $mig == Enabled ]]; then
      check "the MIG instances of $uuid are found" row MIG-
    elif [[ -n ${CUDA_VISIBLE_DEVICES+set} ]] && ! row "$uuid" >/dev/null; then
      echo "skipped $uuid, which CUDA_VISIBLE_DEVICES hides"
    else
      check "$uuid is found, as $model at $address with driver $driver" \
        found "$uuid" "$model" "$address" "$driver"
      state=$(row "$uuid") || continue
      [[ $state =~ busy:|quarantined: ]] || gpu=${gpu:-$uuid}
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
    launches: $launches
    command: ./samerig-cuda-work "\$(cat rounds)"
    metrics: [{name: kernel, regex: 'kernel: (\S+)', unit: ms, better: lower}]
EOF
}

# keep_launches NAME BATCH: saves the batch's report and its launches for the noise file.
keep_launches() {
  samerig report "$2" --json >"$work/noise/$1" || true
  samerig explain "$2" stir --json >"$work/noise/$1_launches" || true
}

# compare CANDIDATE NAME EXIT_CODE VERDICT. The job is submitted as any user's would be.
compare() {
  local code=0 batch
  batch=$(samerig submit "$work/suite.yaml" --base "$work/base" --candidate "$work/$1" \
    2>"$work/run.log") || return
  samerig wait "$batch" || code=$?
  keep_launches "$2" "$batch"
  ((code == $3)) && grep -qE "\"verdict\": *\"$4\"" "$work/noise/$2" &&
    grep -qF "$gpu" "$work/noise/$2"
}

check_foreign_process() {
  mkfifo "$work/hold"
  CUDA_VISIBLE_DEVICES=$gpu "$workload" hold <"$work/hold" >"$work/holder.log" 2>&1 &
  local holder=$!
  exec 4>"$work/hold"
  eventually test -s "$work/holder.log" || true
  # Offering the GPU a job makes the agent check it at once. The job must then wait.
  local batch
  batch=$(samerig submit "$work/suite.yaml" --candidate "$work/base" 2>"$work/run.log") || true
  check "a foreign process at 0% load makes the GPU busy" eventually busy
  check "the foreign process is left alone" kill -0 $holder
  exec 4>&-
  check "the GPU is free once that process has ended" eventually free
  check "the job that waited for it passes" samerig wait "$batch"
  keep_launches alone "$batch"
}

# Writes one JSON object, with a key for each file of the folder `noise`.
write_noise_file() {
  local part separator='{'
  for part in "$work"/noise/*; do
    [[ -s $part ]] || continue
    printf '%s"%s": ' "$separator" "${part##*/}"
    cat "$part"
    separator=,
  done >"$noise_file"
  echo '}' >>"$noise_file"
  echo "Wrote $noise_file. It names this host and its GPUs; please send it to Samerig's developers."
}

wanted_isolation() {
  local level=namespaces previous='' word
  ((EUID != 0)) || level=full
  for word; do
    [[ $previous != --isolation ]] || level=$word
    [[ $word != --isolation=* ]] || level=${word#*=}
    previous=$word
  done
  echo "$level"
}

[[ -x $workload ]] || die "$workload is missing; build Samerig, or set SAMERIG_BUILD"
listed=$(nvidia-smi --format=csv,noheader \
  --query-gpu=uuid,name,pci.bus_id,driver_version,mig.mode.current) ||
  die "nvidia-smi lists no GPU; this check needs an NVIDIA machine with its driver"

touch "$noise_file" || die "cannot write $noise_file; set SAMERIG_NOISE_FILE to another path"
isolation=$(wanted_isolation "$@")

work=$(mktemp -d)
chmod 755 "$work"
mkdir "$work/noise"
echo 1 >"$work/noise/version"
daemons=()
gpu=
trap finish EXIT
start_lab "$@"
samerig machines
samerig doctor check
samerig doctor check --json >"$work/noise/doctor"
samerig machines --json >"$work/noise/machines"
echo
check_discovery
[[ -n $gpu ]] || die "no whole GPU is idle and healthy; see above"
make_builds
check "a build against itself is unchanged" compare base same 0 unchanged
check "jobs run with $isolation isolation" \
  grep -qE "\"isolation\": *\"$isolation\"" "$work/noise/same"
check "20% more work is a regression" compare slower slower 1 regressed
check_foreign_process
((failures == 0)) || {
  echo "$failures failed" >&2
  exit 1
}
echo "All checks passed."
