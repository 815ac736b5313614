set(generated ${PROJECT_BINARY_DIR}/agent/devices/protocol/probe.pb)
add_custom_command(
  OUTPUT ${generated}.cc ${generated}.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${PROJECT_SOURCE_DIR}
          --cpp_out=${PROJECT_BINARY_DIR} agent/devices/protocol/probe.proto
  DEPENDS probe.proto)
set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -w)

samerig_library(probe_protocol DEPS base proto)
target_sources(probe_protocol PRIVATE ${generated}.cc)
target_include_directories(probe_protocol SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
