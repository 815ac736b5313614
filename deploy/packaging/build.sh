#!/bin/bash
# Makes the three Debian packages, the relocatable archive, or by default both.
# Usage: deploy/packaging/build.sh [--build DIR] [--output DIR] [deb] [archive]
# With no --build, it installs what it needs, and builds in build/ and, for the archive, with
# toolchain.sh in build-archive/. The archive of a --build needs the glibc that built it.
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
    *) sed -n '2,5s/^# //p' "$0" >&2 && exit 2 ;;
  esac
  shift
done
((${#kinds[@]})) || kinds=(deb archive)

programs=(samerig samerig-{coordinator,agent,launcher,probe,cuda-work})
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# compile BUILD TARGET...
compile() {
  [[ -e $1/build.ninja ]] || cmake -S "$root" -B "$1" -G Ninja -DSAMERIG_TESTS=OFF >&2
  cmake --build "$1" --target "${@:2}" >&2
}

make_deb() {
  local build=${build:-$root/build}
  compile "$build" "${programs[@]}"
  cpack --config "$build/CPackConfig.cmake" -B "$stage/deb" >&2
  for package in "$stage"/deb/*.deb; do
    cp "$package" "$output"
    echo "$output/${package##*/}"
  done
}

# The shared libraries that these programs load, less those of glibc.
libraries_of() {
  ldd "$@" | awk '$2 == "=>" && !seen[$1]++ { print $3 }' |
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

# bundle_from_system BUILD TREE
bundle_from_system() {
  local libraries
  cmake --build "$1" --target portable >&2
  for program in "$1"/portable/{bin,libexec/samerig}/*; do
    strip -o "$2/${program#"$1"/portable/}" "$program"
  done
  mapfile -t libraries < <(libraries_of "$2"/bin/*)
  install -D -m 644 -t "$2/lib/samerig" "${libraries[@]}"
  {
    # A package lists its library under either /lib or /usr/lib.
    dpkg-query -S "${libraries[@]}" "${libraries[@]/#//usr}" 2>/dev/null | cut -d: -f1 || true
    printf '%s\n' libarchive-dev libhwloc-dev
  } | sort -u | copy_licences "$2/share/doc/samerig/licences"
}

# bundle_from_toolchain TOOLCHAIN TREE. The toolchain's C++ runtime is bundled too. It is recent
# enough for the GPU drivers that load into the same process.
bundle_from_toolchain() {
  local libraries linked=("$2"/bin/* "$2"/libexec/samerig/samerig-{probe,cuda-work})
  mapfile -t libraries < <(LD_LIBRARY_PATH=$1/lib libraries_of "${linked[@]}")
  install -D -m 644 -t "$2/lib/samerig" "${libraries[@]}"
  strip --strip-unneeded "$2"/lib/samerig/*
  for program in "${linked[@]}"; do
    # Unlike a RUNPATH, an RPATH also serves the libraries' own needs and outranks LD_LIBRARY_PATH.
    "$1/bin/patchelf" --force-rpath --set-rpath \
      "\$ORIGIN/$(realpath --relative-to "${program%/*}" "$2/lib/samerig")" "$program"
  done
  compile "$root/build" samerig-launcher
  strip -o "$2/libexec/samerig/samerig-launcher" "$root/build/libexec/samerig/samerig-launcher"
  cp -r "$1/licences" "$2/share/doc/samerig"
}

make_archive() {
  local name toolchain build=$build
  if [[ -z $build ]]; then
    build=$root/build-archive
    "$root/deploy/packaging/toolchain.sh" "$build" >&2
  fi
  compile "$build" "${programs[@]}"
  name=samerig-$("$build/bin/samerig" --version | awk '{ print $2 }')-linux-$(uname -m)
  cmake --install "$build" --prefix "$stage/$name" --strip >/dev/null
  toolchain=$(sed -n 's/^SAMERIG_TOOLCHAIN:PATH=//p' "$build/CMakeCache.txt")
  if [[ -n $toolchain ]]; then
    bundle_from_toolchain "$toolchain" "$stage/$name"
  else
    bundle_from_system "$build" "$stage/$name"
  fi
  tar -C "$stage" --sort=name --owner=0 --group=0 -czf "$output/$name.tar.gz" "$name"
  echo "$output/$name.tar.gz"
}

if [[ -z $build ]]; then
  "$root/deploy/setup.sh" build package
  if [[ ${kinds[*]} == *archive* ]] && ! command -v micromamba >/dev/null; then
    echo "With no micromamba, the archive needs this system's glibc or a later one, not 2.28." >&2
    build=$root/build
  fi
fi
mkdir -p "$output"
for kind in "${kinds[@]}"; do
  "make_$kind"
done
