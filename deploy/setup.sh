#!/bin/bash
# Installs what is missing of the named groups of packages.txt, and starts no service.
# Usage: deploy/setup.sh [build] [package] [demo] [test] [ci] [bench] [release]
set -euo pipefail
shopt -s nullglob

list=$(dirname "$0")/packages.txt
family=debian
if grep -qsE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then family=ubuntu; fi
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null || true)
as_root=()
((EUID == 0)) || as_root=(sudo)
# tests/e2e/guest.py boots the kernel that it finds here.
kernel=/var/cache/samerig/kernel

# The packages of the given groups on this system.
packages_of() {
  local group packages
  while read -r group packages; do
    group=${group%@"$family"}
    [[ -z $group || " $* " != *" ${group%@"$release"} "* ]] || tr ' ' '\n' <<<"$packages"
  done <"$list"
}

enabled_units() {
  local links=(/etc/systemd/system/*.wants/*.{service,socket,timer,path})
  printf '%s\n' "${links[@]##*/}" | sort -u
}

# Installing a package would start its service and enable it at boot. This prevents both, since the
# tests start their own servers.
install_without_services() {
  local before had_systemd code=0
  before=$(enabled_units)
  had_systemd=$(command -v systemctl || true)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
    apt-get install -y -qq --no-install-recommends "$@" >&2 || code=$?
  # If systemd was installed only just now, it does not boot this machine, so its units are
  # harmless.
  if [[ -n $had_systemd ]]; then
    comm -13 <(echo "$before") <(enabled_units) | xargs -r "${as_root[@]}" systemctl disable --quiet
  fi
  if [[ -d /run/systemd/system ]]; then "${as_root[@]}" systemctl daemon-reload; fi
  return "$code"
}

# Installing a kernel would change what this machine boots, so it is only unpacked.
unpack_kernel() {
  local image
  image=$(apt-cache depends "$1" | awk '/Depends: linux-image-/ { print $2; exit }')
  download=$(mktemp -d)
  trap 'rm -rf "$download"' EXIT
  (cd "$download" && apt-get download -qq -o APT::Sandbox::User=root "${image:-$1}")
  "${as_root[@]}" mkdir -p "$kernel.part"
  "${as_root[@]}" dpkg-deb --extract "$download"/*.deb "$kernel.part"
  "${as_root[@]}" mv -T "$kernel.part" "$kernel"
}

(($#)) || set -- build
for group in "$@"; do
  grep -q "^${group}[ @]" "$list" || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }
done
if ! command -v apt-get >/dev/null; then
  echo "This needs Debian or Ubuntu. Elsewhere use the archive, or install the like of $list." >&2
  exit 1
fi

# What a package provides counts too: some builds of nodejs include npm, and conflict with Debian's.
installed=" $(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
  sed -n 's/^installed //p' | tr ',\n' '  ') "
missing=()
missing_kernel=
for package in $(packages_of "$@"); do
  if [[ $package == linux-image-* ]]; then
    [[ -d $kernel || $(uname -m) != x86_64 ]] || missing_kernel=$package
  elif [[ $installed != *" $package "* ]]; then
    missing+=("$package")
  fi
done
[[ -n ${missing[*]}$missing_kernel ]] || exit 0

echo "Installing: ${missing[*]} ${missing_kernel:+(and unpacking $missing_kernel into $kernel)}" >&2
"${as_root[@]}" apt-get update -qq
((${#missing[@]} == 0)) || install_without_services "${missing[@]}"
[[ -z $missing_kernel ]] || unpack_kernel "$missing_kernel"
