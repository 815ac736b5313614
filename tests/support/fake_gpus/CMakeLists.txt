# Stand-ins for vendors' libraries, as build/test/libfake_*.so. None is installed.
add_library(fake_nvml MODULE fake_nvml.cc)
add_library(fake_level_zero MODULE fake_level_zero.cc level_zero_stubs.c)
add_library(fake_opencl MODULE fake_opencl.cc)
add_library(fake_cuda MODULE fake_cuda.cc)
add_custom_target(fake_gpus)
foreach(fake fake_nvml fake_level_zero fake_opencl fake_cuda)
  target_include_directories(${fake} PRIVATE ${PROJECT_SOURCE_DIR})
  # The fakes declare handles with their own types, which a sanitizer would report as a call through
  # the wrong function type.
  target_compile_options(${fake} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${fake} PRIVATE -fno-sanitize=all)
  set_target_properties(${fake} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_dependencies(fake_gpus ${fake})
endforeach()
