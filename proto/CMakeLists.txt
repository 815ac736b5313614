# `proto` holds the messages, and `proto_grpc` the services, for the edges.

file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} samerig/v1/*.proto)
set(out ${CMAKE_CURRENT_BINARY_DIR})
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${out} --grpc_out=${out}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${proto}
    DEPENDS ${proto})
  list(APPEND messages ${stem}.pb.cc)
  file(STRINGS ${proto} service REGEX "^service ")
  if(service)
    list(APPEND services ${stem}.grpc.pb.cc)
  endif()
endforeach()

add_library(proto STATIC ${messages})
samerig_configure(proto core protobuf::libprotobuf)
target_include_directories(proto PUBLIC ${out})

add_library(proto_grpc STATIC ${services})
samerig_configure(proto_grpc grpc proto gRPC::grpc++)

target_compile_options(proto PRIVATE -w)
target_compile_options(proto_grpc PRIVATE -w)
