#!/bin/bash
# The checks that are too slow for CI. It needs root on Debian, and micromamba for the archive.
# Usage: deploy/release-checks.sh [debian12] [debian13] [archive] [old-glibc] [systemd]
# Each system is made once in SAMERIG_ROOTS (build-roots); delete that to start from nothing.
# SAMERIG_MMDEBSTRAP holds more options for mmdebstrap. CMAKE_* and CTEST_* reach every build.
set -euo pipefail
cd "$(dirname "$0")/.."

roots=$(realpath -m "${SAMERIG_ROOTS:-build-roots}")
read -ra bootstrap_options <<<"${SAMERIG_MMDEBSTRAP:-}"

# make_root NAME SUITE [PACKAGE...]: a system of little more than apt, with this checkout in /src.
make_root() {
  local root=$roots/$1 suite=$2
  shift 2
  if [[ ! -d $root/src ]]; then
    mkdir -p "$roots"
    mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io --include="mount $*" \
      "${bootstrap_options[@]}" "$suite" "$root"
    cp /etc/hosts /etc/resolv.conf "$root/etc"
  fi
  rsync -rlpc --delete --exclude={'/build*',/dist,.git,__pycache__,node_modules} ./ "$root/src"
}

# inside NAME COMMAND...: runs COMMAND in the system NAME, and ends its mounts and processes
# afterwards. The system is moved onto /, since the kernel refuses user namespaces under a plain
# chroot.
inside() {
  local settings
  mapfile -t settings < <(env | grep -E '^C(MAKE|TEST)_')
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev
    mount --move . /
    chroot . env -i -C /src HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin "$@"
    exit' "$roots/$1" "${settings[@]}" "${@:2}"
}

unpack_archive() {
  mkdir -p "$1"
  tar -xzf "$roots"/dist/samerig-*.tar.gz -C "$1" --strip-components=1
}

pytest=(/usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider)

# leaves_nothing_running NAME COMMAND...: only the namespace's own two shells may remain.
leaves_nothing_running() {
  # shellcheck disable=SC2016
  inside "$1" bash -ec '"$@"
    sleep 5
    names=(/proc/[0-9]*/comm)
    ((${#names[@]} == 2)) || { echo "Left running:" && cat "${names[@]}" && exit 1; }' _ "${@:2}"
}

the_readme_works() {
  make_root "$1" "$2"
  leaves_nothing_running "$1" deploy/demo.sh
  leaves_nothing_running "$1" deploy/test.sh
}

stage_debian12() { the_readme_works debian12 bookworm; }
stage_debian13() { the_readme_works debian13 trixie; }

stage_archive() {
  local newest
  rm -rf "$roots/dist"
  deploy/packaging/build.sh --output "$roots/dist" archive
  unpack_archive "$roots/dist/tree"
  newest=$(find "$roots"/dist/tree/{bin,lib/samerig,libexec} -type f ! -name '*.sh' -print0 |
    xargs -0 readelf --version-info | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
  echo "The newest symbol that the archive needs is of $newest."
  printf '%s\n' "$newest" GLIBC_2.28 | sort -V --check=quiet
}

# Debian 11 has glibc 2.31. The toolchain's sysroot holds a real 2.28.
stage_old-glibc() {
  make_root debian11 bullseye python3-pytest
  unpack_archive "$roots/debian11/usr/local"
  inside debian11 env SAMERIG_BUILD=/usr/local "${pytest[@]}" tests/e2e/test_isolation.py
  cmake -S . -B build -G Ninja -DSAMERIG_TESTS=ON --log-level=WARNING
  cmake --build build --target fake_gpus
  SAMERIG_ARCHIVE=$(echo "$roots"/dist/*.tar.gz) \
    SAMERIG_GLIBC=/var/cache/samerig/toolchain/x86_64-conda-linux-gnu/sysroot/lib64 \
    "${pytest[@]}" tests/e2e/test_packages.py -k archive
}

# Runs the archive's daemons as services, as docs/install.md says, on Debian 13's kernel and
# systemd.
stage_systemd() {
  local root=$roots/systemd
  make_root systemd trixie systemd-sysv udev dbus-user-session libpam-systemd procps
  make_root debian13 trixie
  inside debian13 deploy/setup.sh test
  unpack_archive "$root/usr/local"
  inside systemd systemd-sysusers
  inside systemd systemd-sysusers --inline 'u tester 1000 - /home/tester /bin/sh'
  printf '%s\n' '[Service]' 'ExecStart=/test-shell' '[Install]' 'WantedBy=multi-user.target' \
    >"$root/etc/systemd/system/test-shell.service"
  inside systemd systemctl enable --quiet test-shell
  SAMERIG_SYSTEMD_ROOT=$root SAMERIG_BUILD=$root/usr/local \
    SAMERIG_KERNEL=$roots/debian13/var/cache/samerig/kernel \
    "${pytest[@]}" tests/e2e/test_cgroup_v2.py
}

(($#)) || set -- debian12 debian13 archive old-glibc systemd
for stage in "$@"; do
  [[ $(type -t "stage_$stage") ]] || { sed -n '2,5s/^# //p' deploy/release-checks.sh >&2 && exit 2; }
done
if ((EUID != 0)); then
  echo "This makes other systems and enters them, so run it as root." >&2
  exit 2
fi
deploy/setup.sh test release
for stage in "$@"; do
  echo "== $stage, at $((SECONDS / 60)) minutes"
  "stage_$stage"
done
echo "== passed in $((SECONDS / 60)) minutes"
