add_library(kerf_cli STATIC cli/daemon.cpp cli/flags.cpp)
target_include_directories(kerf_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kerf_cli PUBLIC kerf_base PRIVATE CLI11::CLI11)
target_compile_definitions(kerf_cli PRIVATE KERF_VERSION="${PROJECT_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS kerf/*.cpp)
add_executable(kerf ${sources})
file(GLOB crd_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/deploy/chart/crds/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${crd_files})
foreach(file IN LISTS crd_files)
  file(READ ${file} text)
  string(APPEND crds "---\n${text}")
endforeach()
file(CONFIGURE OUTPUT crds.inc CONTENT [[R"yaml(@crds@)yaml"]] @ONLY)
target_include_directories(kerf PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kerf PRIVATE kerf_cli kerf_controlplane kerf_dashboard kerf_operate kerf_webhook)
kerf_optimise_for_size(kerf_cli kerf)

add_subdirectory(kerf-compare)

# For the playground and the tests, and never installed. It links no more of the agent than its rules,
# and the linker drops those of their functions that would need the rest.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/fakes/node/*.cpp)
add_executable(kerf-emulated-nodes kerf-emulated-nodes/main.cpp ${sources}
  ${PROJECT_SOURCE_DIR}/src/node/gpu/device_codec.cpp)
target_link_libraries(kerf-emulated-nodes PRIVATE kerf_agent_rules)
kerf_optimise_for_size(kerf-emulated-nodes)
target_link_options(kerf-emulated-nodes PRIVATE -Wl,--gc-sections)
set_target_properties(kerf-emulated-nodes PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)

if(KERF_BUILD_AGENT)
  add_executable(kerf-agent kerf-agent/main.cpp)
  target_link_libraries(kerf-agent PRIVATE kerf_cli kerf_agent)
  # It runs on every node, and needs little of the layers that it shares with `kerf`.
  target_link_options(kerf-agent PRIVATE -Wl,--as-needed -Wl,--gc-sections)

  add_executable(kerf-probe kerf-probe/gpu.cpp kerf-probe/main.cpp kerf-probe/ways.cpp)
  target_include_directories(kerf-probe PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(kerf-probe PRIVATE kerf_abi ${CMAKE_DL_LIBS})
  # It is copied into other images and onto GPU hosts, where it can count on glibc alone.
  target_link_options(kerf-probe PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  set_target_properties(kerf-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
  add_dependencies(kerf-agent kerf-probe kerf_fake_nvml kerf_limit kerf_fake_cuda)
endif()
