# The libraries that many folders share. A library that one folder uses is found
# in that folder's CMakeLists.txt. deploy/setup.sh installs them all.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# Debian's Protobuf has no CONFIG package, and gRPC needs it found first.
find_package(Protobuf REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
# Without this target, gRPC's package searches for RE2 again at every run of CMake, which takes a
# minute on Debian 13.
add_library(re2::re2 ALIAS PkgConfig::RE2)
find_package(gRPC CONFIG REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(nlohmann_json REQUIRED)
if(SAMERIG_TESTS)
  find_package(GTest REQUIRED)
endif()
