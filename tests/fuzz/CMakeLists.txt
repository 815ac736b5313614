# The properties that the seeded unit tests and the fuzzers share.
samerig_library(fuzz DEPS parsers suite)

option(SAMERIG_FUZZ "Build the libFuzzer targets, with Clang" OFF)
if(SAMERIG_FUZZ)
  # Each fuzzer has its own instrumented copy of the code under test.
  get_target_property(parsers_sources parsers SOURCES)
  get_target_property(suite_sources suite SOURCES)
  get_target_property(yaml_sources yaml_reader SOURCES)
  list(APPEND suite_sources ${yaml_sources})
  foreach(name parsers suite)
    add_executable(${name}_fuzzer ${name}_main.cc ${${name}_sources})
    target_link_libraries(${name}_fuzzer PRIVATE fuzz)
    target_compile_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
    set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  endforeach()
else()
  # Every build compiles the entry points, so that they cannot go stale and clang-tidy has their
  # flags.
  add_library(fuzz_mains OBJECT parsers_main.cc suite_main.cc)
  samerig_configure(fuzz_mains core fuzz)
endif()
