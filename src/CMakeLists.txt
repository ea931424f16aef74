# kerf_library(NAME [SHARED] FOLDERS folder... [USES library...] [PUBLIC ...] [PRIVATE ...])
#
# A folder may include the folders that are listed before it, and those of the libraries that its
# library USES, which must be defined earlier. scripts/check-layers holds the sources to that.
function(kerf_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "SHARED" "" "FOLDERS;USES;PUBLIC;PRIVATE")
  foreach(folder IN LISTS library_FOLDERS)
    file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(APPEND sources ${files})
  endforeach()
  if(NOT sources)
    add_library(kerf_${name} INTERFACE)
    target_include_directories(kerf_${name} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
    return()
  elseif(library_SHARED)
    add_library(kerf_${name} SHARED ${sources})
  else()
    add_library(kerf_${name} STATIC ${sources})
  endif()
  list(TRANSFORM library_USES PREPEND kerf_)
  target_include_directories(kerf_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(kerf_${name}
    PUBLIC ${library_USES} ${library_PUBLIC} PRIVATE ${library_PRIVATE})
endfunction()

kerf_library(base FOLDERS base
  PUBLIC fmt::fmt tl::expected absl::btree absl::flat_hash_map absl::node_hash_map absl::strings
    nlohmann_json::nlohmann_json
  PRIVATE simdjson::simdjson spdlog::spdlog Threads::Threads)
kerf_library(model FOLDERS model USES base)
kerf_library(infra FOLDERS infra/http infra/metrics USES base
  PUBLIC prometheus-cpp::core PRIVATE CURL::libcurl OpenSSL::SSL Threads::Threads)

# The engine, which makes every scheduling decision.
kerf_library(cel FOLDERS scheduler/dra/cel USES model PRIVATE ${RE2_LIBRARY})
kerf_library(scheduler
  FOLDERS
    scheduler/ledger scheduler/dra/devices scheduler/store scheduler/index scheduler/filters
    scheduler/dra scheduler/scoring scheduler/scoring/policies scheduler/scoring/policies/kerf
    scheduler/quota scheduler/framework scheduler/topology scheduler/cache scheduler/queue
    scheduler/gang scheduler/preemption scheduler/backfill scheduler/limits scheduler/requeue
    scheduler/cycle scheduler scheduler/defrag
  USES cel)

# Kubernetes: its objects, its API, and their translation into the engine's events.
kerf_library(k8s
  FOLDERS
    k8s/json k8s/fields k8s/dialects k8s/objects k8s/workloads/kinds
    k8s/workloads
  USES model
  PRIVATE absl::time simdjson::simdjson ${YAML_LIBRARY})
kerf_library(client FOLDERS k8s/client USES infra k8s)
kerf_library(informers FOLDERS k8s/informers USES client scheduler)

# The simulator.
kerf_library(trace FOLDERS sim/trace USES k8s PRIVATE ${CSV_LIBRARY})
kerf_library(sim FOLDERS sim/run USES scheduler PRIVATE ${CLP_LIBRARY} ${COIN_UTILS_LIBRARY})
kerf_library(report FOLDERS sim/report USES sim PRIVATE kerf_web)

# The operator's commands.
kerf_library(snapshot FOLDERS tools/snapshot USES trace scheduler)
kerf_library(autoscale FOLDERS tools/autoscale USES snapshot sim)
kerf_library(forecast FOLDERS tools/forecast USES autoscale)
kerf_library(explain FOLDERS tools/explain tools/evaluate USES forecast)
kerf_library(operate FOLDERS tools/operate tools/operate/doctor USES informers explain)

# The programs that run in the cluster.
kerf_library(controlplane
  FOLDERS controlplane/controllers controlplane/autoscaler controlplane/scheduler
  USES informers forecast)
kerf_library(webhook FOLDERS controlplane/webhook USES client
  PRIVATE OpenSSL::Crypto)
kerf_library(dashboard FOLDERS controlplane/dashboard USES client explain report)
kerf_optimise_for_size(kerf_report kerf_operate)

# These two are slow to compile and seldom change, so a change next to them does not rebuild them.
set_source_files_properties(tools/snapshot/formats.cpp infra/http/http_server.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(kerf_infra SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})

# The agent's rules for what a node offers need no gRPC. The playground's emulated nodes run them,
# so they are compiled apart from the rest of the agent, and also where no agent is built.
set(agent_rules
  inventory/dra_devices inventory/enforcement_mode inventory/inventory_output
  inventory/node_inventory inventory/node_labels inventory/resources
  ledger/allocation_store ledger/device_availability ledger/gpu_holdings ledger/holder_finder
  ledger/kubelet_admission ledger/mig_holdings ledger/node_pods
  ledger/prepared_claim_store ledger/share_validation
  dra/claim_allocation dra/resource_slices dra/slice_publisher)
list(TRANSFORM agent_rules PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/node/)
list(TRANSFORM agent_rules APPEND .cpp)
add_library(kerf_agent_rules OBJECT ${agent_rules})
target_link_libraries(kerf_agent_rules PUBLIC kerf_client)
kerf_optimise_for_size(kerf_agent_rules)
set_target_properties(kerf_agent_rules PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

if(NOT KERF_BUILD_AGENT)
  return()
endif()

# The library that limits a container to its share.
kerf_library(abi FOLDERS limiter/abi)
kerf_library(limit SHARED FOLDERS limiter/preload USES abi)

# The node agent.
find_package(SQLite3 REQUIRED)
kerf_library(gpu FOLDERS node/gpu node/gpu/nvidia node/gpu/amd USES k8s
  PUBLIC ${CMAKE_DL_LIBS})
kerf_library(usage FOLDERS node/usage node/colocation USES client PRIVATE SQLite::SQLite3)
kerf_library(agent
  FOLDERS
    node/kubelet node/config node/inventory node/ledger node/mig node/enforcement node/container
    node/deviceplugin node/dra node/selfcheck node/agent
  USES abi gpu usage PRIVATE kerf_proto)
get_target_property(agent_sources kerf_agent SOURCES)
list(REMOVE_ITEM agent_sources ${agent_rules})
set_target_properties(kerf_agent PROPERTIES SOURCES "${agent_sources}")
target_link_libraries(kerf_agent PRIVATE kerf_agent_rules)

# Fakes of NVIDIA's libraries and of a whole node, for tests and the playground.
kerf_library(fake_cuda SHARED FOLDERS fakes/cuda USES abi PRIVATE Threads::Threads)
kerf_library(fake_nvml SHARED FOLDERS fakes/nvml USES gpu)
kerf_library(fake_node FOLDERS fakes/node USES agent)

# They run on every node and mostly wait, so their size matters more than their speed.
kerf_optimise_for_size(kerf_gpu kerf_usage kerf_agent kerf_fake_nvml kerf_fake_node)

# In a folder of their own, so that they are never found in place of the real ones.
set_target_properties(kerf_fake_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
set_target_properties(kerf_fake_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
# As in the real ones, their calls to their own functions cannot be caught.
target_link_options(kerf_fake_nvml PRIVATE -Wl,-Bsymbolic-functions -Wl,--gc-sections)
target_link_options(kerf_fake_cuda PRIVATE -Wl,-Bsymbolic-functions)

# It is loaded into other people's programs, so it needs nothing but a glibc of 2.17 or later. There,
# dlopen() and the mutexes are in libraries of their own.
set_target_properties(kerf_limit PROPERTIES
  OUTPUT_NAME kerf-limit LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
target_compile_options(kerf_limit PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(kerf_limit PRIVATE -nodefaultlibs -fno-sanitize=all -Wl,-z,defs -Wl,-Bsymbolic-functions)
target_link_libraries(kerf_limit PRIVATE c gcc)
