# Each folder is a library. USES names the folders that it may include, which must stand above it;
# scripts/check-layers holds the sources to that.
function(kerf_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "SHARED" "" "USES;PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    add_library(kerf_${name} INTERFACE)
    target_include_directories(kerf_${name} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
    return()
  elseif(layer_SHARED)
    add_library(kerf_${name} SHARED ${sources})
  else()
    add_library(kerf_${name} STATIC ${sources})
  endif()
  list(TRANSFORM layer_USES PREPEND kerf_)
  target_include_directories(kerf_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(kerf_${name} PUBLIC ${layer_USES} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
endfunction()

# Ground
kerf_layer(base
  PUBLIC fmt::fmt tl::expected absl::btree absl::flat_hash_map absl::node_hash_map absl::strings
  PRIVATE spdlog::spdlog Threads::Threads)
kerf_layer(model USES base)

# Decide
kerf_layer(tiers USES model)
kerf_layer(cel USES model PRIVATE ${RE2_LIBRARY})
kerf_layer(cluster USES model)
kerf_layer(devices USES cluster cel)
kerf_layer(constraints USES devices)
kerf_layer(placement USES constraints)
kerf_layer(fairness USES constraints)
kerf_layer(planning USES placement fairness)
kerf_layer(engine USES planning)
kerf_layer(defrag USES engine)

# Translate
kerf_layer(codec USES model
  PRIVATE absl::time nlohmann_json::nlohmann_json simdjson::simdjson ${YAML_LIBRARY})
kerf_layer(trace USES codec PRIVATE ${CSV_LIBRARY})
kerf_layer(record USES trace engine PRIVATE nlohmann_json::nlohmann_json)

# Offline
kerf_layer(sim USES engine tiers PRIVATE ${CLP_LIBRARY} ${COIN_UTILS_LIBRARY})
kerf_layer(report USES sim PRIVATE kerf_web nlohmann_json::nlohmann_json)
kerf_layer(insight USES record sim defrag)

# Online
kerf_layer(net USES base PRIVATE CURL::libcurl OpenSSL::SSL Threads::Threads)
kerf_layer(telemetry USES net PUBLIC prometheus-cpp::core)
kerf_layer(kube USES net codec)
kerf_layer(live USES kube telemetry record PRIVATE nlohmann_json::nlohmann_json)
kerf_layer(admission USES kube telemetry PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)
kerf_layer(operate USES live insight PRIVATE nlohmann_json::nlohmann_json)
kerf_layer(dashboard USES kube insight report)
kerf_optimise_for_size(kerf_report kerf_operate)

# Its templates are slow to compile, and seldom change.
set_source_files_properties(record/formats.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Boost.Beast is slow to compile, so it is not compiled again for a change next to it.
set_source_files_properties(net/http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(kerf_net SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

# Node
# The agent's rules for what to offer, which need no gRPC. The playground's emulated nodes run them,
# so they are compiled apart from the rest of their folder, and also where no agent is built.
set(agent_rules admission allocation claim_book claimable description device_availability
  enforcement gpu_claims grant_book holder_finder node_labels node_watch offering resource_slices
  resources shares slice_publisher)
list(TRANSFORM agent_rules PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/agent/)
list(TRANSFORM agent_rules APPEND .cpp)
add_library(kerf_agent_rules OBJECT ${agent_rules})
target_link_libraries(kerf_agent_rules PUBLIC kerf_kube nlohmann_json::nlohmann_json)
kerf_optimise_for_size(kerf_agent_rules)
set_target_properties(kerf_agent_rules PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

if(NOT KERF_BUILD_AGENT)
  return()
endif()
kerf_layer(abi)
kerf_layer(limit USES abi SHARED)
kerf_layer(simcuda USES abi SHARED PRIVATE Threads::Threads)
kerf_layer(gpu USES codec PUBLIC nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
kerf_layer(emulator USES gpu SHARED)
kerf_layer(kubelet USES codec PRIVATE kerf_proto)
find_package(SQLite3 REQUIRED)
kerf_layer(meter USES codec PRIVATE SQLite::SQLite3)
kerf_layer(colocation USES meter tiers kube)
kerf_layer(agent USES abi gpu kubelet colocation telemetry)
get_target_property(agent_sources kerf_agent SOURCES)
list(REMOVE_ITEM agent_sources ${agent_rules})
set_target_properties(kerf_agent PROPERTIES SOURCES "${agent_sources}")
target_link_libraries(kerf_agent PRIVATE kerf_agent_rules)
kerf_layer(emulated_node USES agent)
# They run on every node and mostly wait, so their size matters more than their speed.
kerf_optimise_for_size(kerf_gpu kerf_emulator kerf_kubelet kerf_meter kerf_colocation kerf_agent
  kerf_emulated_node)

# In a folder of their own, so that they are never found in place of the real ones.
set_target_properties(kerf_emulator PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
set_target_properties(kerf_simcuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
# As in the real ones, their calls to their own functions cannot be caught.
target_link_options(kerf_emulator PRIVATE -Wl,-Bsymbolic-functions -Wl,--gc-sections)
target_link_options(kerf_simcuda PRIVATE -Wl,-Bsymbolic-functions)

# It is loaded into other people's programs, so it needs nothing but a glibc of 2.17 or later. There,
# dlopen() and the mutexes are in libraries of their own.
set_target_properties(kerf_limit PROPERTIES
  OUTPUT_NAME kerf-limit LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
target_compile_options(kerf_limit PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(kerf_limit PRIVATE -nodefaultlibs -fno-sanitize=all -Wl,-z,defs -Wl,-Bsymbolic-functions)
target_link_libraries(kerf_limit PRIVATE c gcc)
