# One folder is one target, made of that folder's .cc files. The build folder
# has the layout of an installation: bin/, libexec/samerig/ and share/samerig/.

# Adds every folder under the given ones that has a CMakeLists.txt.
function(samerig_add_folders)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${patterns})
  list(FILTER lists EXCLUDE REGEX /node_modules/)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Precompiled headers hold only other people's headers, so that no change of
# ours rebuilds them. A target that uses one takes its flags from it too.
function(samerig_precompile kind)
  cmake_parse_arguments(arg "" "" "HEADERS;DEPS;OPTIONS" ${ARGN})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch.cc CONTENT "")
  add_library(pch_${kind} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/pch.cc)
  list(TRANSFORM arg_HEADERS REPLACE ".+" "<\\0>")
  target_precompile_headers(pch_${kind} PRIVATE ${arg_HEADERS})
  target_compile_options(pch_${kind} PRIVATE ${arg_OPTIONS})
  target_link_libraries(pch_${kind} PRIVATE Threads::Threads ${arg_DEPS})
endfunction()

set(core_headers
    algorithm atomic chrono cmath condition_variable deque filesystem functional map memory mutex
    optional random set span string thread unordered_map variant vector
    absl/container/flat_hash_map.h absl/container/flat_hash_set.h absl/status/statusor.h
    absl/strings/match.h absl/strings/str_cat.h absl/strings/str_format.h absl/strings/str_join.h
    absl/strings/str_split.h absl/time/time.h
    google/protobuf/extension_set.h google/protobuf/generated_enum_reflection.h
    google/protobuf/map_entry.h google/protobuf/map_field_inl.h google/protobuf/message.h)
samerig_precompile(core HEADERS ${core_headers})
# On Debian 13, RE2's flags define a macro that gRPC's headers test. Every target that uses this
# precompiled header links RE2, so the header must be compiled with those flags too.
samerig_precompile(grpc DEPS PkgConfig::RE2 HEADERS ${core_headers} grpcpp/grpcpp.h
    grpcpp/generic/async_generic_service.h grpcpp/impl/codegen/proto_utils.h
    grpcpp/impl/codegen/server_callback_handlers.h grpcpp/support/method_handler.h)
if(SAMERIG_TESTS)
  # Tests are compiled about as often as they are run, so optimising them would not pay.
  samerig_precompile(test HEADERS ${core_headers} gtest/gtest.h gmock/gmock.h
      DEPS GTest::gmock OPTIONS -O0)
endif()

function(samerig_configure name pch)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC Threads::Threads ${ARGN})
  target_precompile_headers(${name} REUSE_FROM pch_${pch})
  if(pch STREQUAL "test")
    target_compile_options(${name} PRIVATE -O0)
  endif()
endfunction()

# samerig_library(NAME [GRPC] DEPS ...): this folder, less its *main.cc files.
function(samerig_library name)
  cmake_parse_arguments(arg "GRPC" "" "DEPS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  add_library(${name} STATIC ${sources})
  if(arg_GRPC)
    samerig_configure(${name} grpc ${arg_DEPS})
  else()
    samerig_configure(${name} core ${arg_DEPS})
  endif()
endfunction()

# Has a program write its own manual page and shell completion into share/.
function(samerig_describe name component)
  set(files man/man1/${name}.1 bash-completion/completions/${name} zsh/vendor-completions/_${name})
  set(options --manual --completion=bash --completion=zsh)
  foreach(file option IN ZIP_LISTS files options)
    cmake_path(GET file PARENT_PATH folder)
    set(output ${PROJECT_BINARY_DIR}/share/${file})
    add_custom_command(TARGET ${name} POST_BUILD BYPRODUCTS ${output} VERBATIM
                       COMMAND ${name} ${option} > ${output})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
    install(FILES ${output} DESTINATION share/${folder} COMPONENT ${component})
  endforeach()
endfunction()

# samerig_program(NAME MAIN file.cc FOLDER bin DEPS ...). Programs in bin and
# libexec/samerig are installed, as part of COMPONENT.
function(samerig_program name)
  cmake_parse_arguments(arg "" "FOLDER;COMPONENT" "MAIN;DEPS" ${ARGN})
  add_executable(${name} ${arg_MAIN})
  samerig_configure(${name} core ${arg_DEPS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${arg_FOLDER})
  if(arg_COMPONENT)
    install(TARGETS ${name} DESTINATION ${arg_FOLDER} COMPONENT ${arg_COMPONENT})
  endif()
  if(arg_FOLDER STREQUAL "bin")
    samerig_describe(${name} ${arg_COMPONENT})
  endif()
endfunction()

# samerig_test(NAME DEPS ...): this folder, as the program build/test/NAME.
function(samerig_test name)
  cmake_parse_arguments(arg "" "" "DEPS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  samerig_configure(${name} test test_support GTest::gmock_main ${arg_DEPS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1
           --gtest_output=xml:${SAMERIG_TEST_RESULTS}/${name}.xml
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()
