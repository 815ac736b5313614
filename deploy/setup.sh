#!/bin/bash
# Installs what is missing of the named groups of packages.txt.
# Usage: deploy/setup.sh [build] [package] [demo] [test] [ci] [bench]
set -euo pipefail

groups=" ${*:-build} "
# What a package provides counts too: some builds of nodejs include npm, and conflict with Debian's.
installed=" $(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
  sed -n 's/^installed //p' | tr ',\n' '  ') "
missing=()
while read -r group packages; do
  [[ -n $group && $groups == *" $group "* ]] || continue
  for package in $packages; do
    [[ $installed == *" $package "* ]] || missing+=("$package")
  done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]})) || exit 0

echo "Installing: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2

# The tests start their own Slurm, so the services that were just installed stay off.
[[ -d /run/systemd/system ]] || exit 0
for service in slurmctld slurmd munge; do
  if [[ " ${missing[*]} " == *" $service "* ]]; then
    "${as_root[@]}" systemctl disable --now --quiet "$service"
  fi
done
