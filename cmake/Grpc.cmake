# Generates the library `kerf_proto` from proto/.
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/proto)
file(MAKE_DIRECTORY ${generated})
add_library(kerf_proto STATIC)
foreach(name device_plugin dra_plugin plugin_registration pod_resources)
  set(outputs ${name}.pb.cc ${name}.pb.h ${name}.grpc.pb.cc ${name}.grpc.pb.h)
  list(TRANSFORM outputs PREPEND ${generated}/)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${PROTOC} --proto_path=${PROJECT_SOURCE_DIR}/proto --cpp_out=${generated}
            --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${name}.proto
    DEPENDS ${PROJECT_SOURCE_DIR}/proto/${name}.proto
    VERBATIM)
  target_sources(kerf_proto PRIVATE ${outputs})
endforeach()
target_include_directories(kerf_proto SYSTEM PUBLIC ${generated})
target_link_libraries(kerf_proto PUBLIC PkgConfig::GRPC)
target_compile_options(kerf_proto PRIVATE -w -Os)
set_target_properties(kerf_proto PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
