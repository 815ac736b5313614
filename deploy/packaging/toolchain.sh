#!/bin/bash
# Configures the build folder $1 for glibc 2.28, with conda-forge's compiler and libraries.
# micromamba installs them the first time, or when this file has changed.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
# OpenSSL reads its settings from where it was installed, so on the machines that get the archive
# this must be a place that only root can make.
toolchain=/var/cache/samerig/toolchain
# gRPC is pinned to Debian's release, which is the one that the tests run against.
packages=(gxx_linux-64=14 sysroot_linux-64=2.28 pkg-config patchelf libgrpc=1.51
  spdlog nlohmann_json cli11 yaml-cpp libutf8proc openssl zlib zstd 'libarchive=*=lgpl*'
  pugixml libhwloc prometheus-cpp libmicrohttpd opencl-headers openldap)
# These builds do not need ICU, which would nearly double the size of the archive.
packages+=('libsqlite=3.54.1=h0737f62*' 'libxml2-16=2.15.4=hbdfff7e*' 'libcurl<8.19')

install_toolchain() {
  local conda=(--yes --prefix "$toolchain" --override-channels --channel conda-forge)
  if ((EUID != 0)); then sudo install -d -o "$EUID" "${toolchain%/*}"; fi
  rm -rf "$toolchain"
  micromamba create "${conda[@]}" "${packages[@]}"
  # libpq's package depends on ICU, but the library itself does not use it.
  micromamba install "${conda[@]}" --no-deps 'libpq=18'
  for record in "$toolchain"/conda-meta/*.json; do
    unpacked=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$record")
    [[ -d $unpacked/info/licenses ]] || continue
    mkdir -p "$toolchain/licences"
    cp -r "$unpacked/info/licenses" "$toolchain/licences/${unpacked##*/}"
  done

  # conda-forge lacks libcsv and Level Zero's headers. Debian's libcsv works with an old glibc.
  cp -r /usr/include/csv.h /usr/include/level_zero "$toolchain/include"
  cp -P /usr/lib/x86_64-linux-gnu/libcsv.so* "$toolchain/lib"
  cp /usr/share/doc/libcsv3/copyright "$toolchain/licences/libcsv3"
  # hwloc.pc requires libxml2's development files, which only a static link needs.
  sed -i '/^Requires.private/d' "$toolchain/lib/pkgconfig/hwloc.pc"
  cp "$0" "$toolchain/made-by"
}

cmp -s "$0" "$toolchain/made-by" || install_toolchain
compiler=$toolchain/bin/x86_64-conda-linux-gnu
PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING \
  -DCMAKE_C_COMPILER="$compiler-gcc" -DCMAKE_CXX_COMPILER="$compiler-g++" \
  -DCMAKE_PREFIX_PATH="$toolchain" -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF \
  -DCMAKE_CXX_FLAGS="-isystem $toolchain/include" -DCMAKE_EXE_LINKER_FLAGS="-L$toolchain/lib" \
  -DSAMERIG_TESTS=OFF -DSAMERIG_MOLD=OFF -DSAMERIG_TOOLCHAIN="$toolchain"
