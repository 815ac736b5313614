#!/bin/bash
# Makes the three Debian packages, the relocatable archive, or by default both.
# Usage: deploy/packaging/build.sh [--build DIR] [--output DIR] [deb] [archive]
# With no --build, it first installs what the build needs, and builds in build/.
set -euo pipefail
umask 022

root=$(cd "$(dirname "$0")/../.." && pwd)
build=
output=$root/dist
kinds=()
while (($#)); do
  case $1 in
    --build) build=$(realpath -m "${2:?--build needs a folder}") && shift ;;
    --output) output=$(realpath -m "${2:?--output needs a folder}") && shift ;;
    deb | archive) kinds+=("$1") ;;
    *) sed -n '2,4s/^# //p' "$0" >&2 && exit 2 ;;
  esac
  shift
done
((${#kinds[@]})) || kinds=(deb archive)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

make_deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$stage/deb" >&2
  for package in "$stage"/deb/*.deb; do
    cp "$package" "$output"
    echo "$output/${package##*/}"
  done
}

# The shared libraries that these programs load, less those of glibc.
libraries_of() {
  ldd "$@" | awk '$2 == "=>" { print $3 }' | sort -u |
    grep -vE '/(libc|libm|libdl|librt|libpthread|libresolv)\.so'
}

# Copies the licence of each Debian package that is named on the standard input.
copy_licences() {
  mkdir -p "$1"
  while read -r package; do
    cp "/usr/share/doc/$package/copyright" "$1/$package" ||
      echo "This system keeps no licence of $package; add it before passing the archive on." >&2
  done
}

make_archive() {
  local name tree libraries
  name=samerig-$("$build/bin/samerig" --version | awk '{ print $2 }')-linux-$(uname -m)
  tree=$stage/$name
  cmake --build "$build" --target portable >&2
  cmake --install "$build" --prefix "$tree" --strip >/dev/null
  for program in "$build"/portable/{bin,libexec/samerig}/*; do
    strip -o "$tree/${program#"$build"/portable/}" "$program"
  done
  mapfile -t libraries < <(libraries_of "$tree"/bin/*)
  install -D -m 644 -t "$tree/lib/samerig" "${libraries[@]}"
  {
    # A package lists its library under either /lib or /usr/lib.
    dpkg-query -S "${libraries[@]}" "${libraries[@]/#//usr}" 2>/dev/null | cut -d: -f1 || true
    printf '%s\n' libarchive-dev libhwloc-dev
  } | sort -u | copy_licences "$tree/share/doc/samerig/licences"
  tar -C "$stage" --sort=name --owner=0 --group=0 -czf "$output/$name.tar.gz" "$name"
  echo "$output/$name.tar.gz"
}

if [[ -z $build ]]; then
  build=$root/build
  "$root/deploy/setup.sh" build package
fi
if [[ ! -e $build/CPackConfig.cmake ]]; then
  cmake -S "$root" -B "$build" -G Ninja -DSAMERIG_TESTS=OFF >&2
fi
cmake --build "$build" --target samerig samerig-{coordinator,agent,launcher,probe,cuda-work} >&2
mkdir -p "$output"
for kind in "${kinds[@]}"; do
  "make_$kind"
done
