# Level Zero and OpenCL give their headers; their libraries are loaded at run time.
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
samerig_library(probe DEPS probe_protocol PkgConfig::HWLOC ${CMAKE_DL_LIBS})
samerig_program(samerig-probe MAIN main.cc FOLDER libexec/samerig COMPONENT agent DEPS probe)
