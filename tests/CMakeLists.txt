find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# The fault simulation runs many seeds, so it and its tests are optimised. Those are a program of
# their own, because in kerf_tests the linker would take unoptimised copies of all templates.
file(GLOB simulation_sources CONFIGURE_DEPENDS support/fault_simulation/*.cpp)
add_library(kerf_fault_simulation STATIC ${simulation_sources})
target_include_directories(kerf_fault_simulation PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kerf_fault_simulation PUBLIC kerf_controlplane kerf_fake_node)
file(GLOB_RECURSE fault_test_sources CONFIGURE_DEPENDS *faults_test.cpp)
add_executable(kerf_fault_tests ${fault_test_sources})
target_link_libraries(kerf_fault_tests PRIVATE kerf_fault_simulation GTest::gmock_main)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${simulation_sources} ${fault_test_sources})
list(FILTER sources EXCLUDE REGEX nvml_conformance) # It needs NVIDIA's header.
list(FILTER sources EXCLUDE REGEX "_fuzzer\\.cpp$") # For scripts/fuzz.
list(FILTER sources EXCLUDE REGEX "/limiter/[a-z_]+\\.cpp$") # Programs of their own.
add_executable(kerf_tests ${sources})
target_include_directories(kerf_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kerf_tests PRIVATE
  kerf_fault_simulation kerf_operate kerf_webhook
  nlohmann_json::nlohmann_json GTest::gmock_main ${RAPIDCHECK_LIBRARY})
# Tests are many and short: compiling them takes longer than running them.
target_compile_options(kerf_tests PRIVATE -O0)

# Property tests take their seed from here. For a longer search, run build/bin/kerf_tests with
# another, such as RC_PARAMS="seed=7 max_success=100000".
set(cases 1000)
if(KERF_SANITIZE) # Each case takes some thirty times as long.
  set(cases 100)
endif()
include(GoogleTest)
gtest_discover_tests(kerf_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=${cases}" TIMEOUT 300)
gtest_discover_tests(kerf_fault_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

if(KERF_SANITIZE)
  return()
endif()
add_executable(kerf_limit_riot limiter/riot.cpp)
target_link_libraries(kerf_limit_riot PRIVATE kerf_fake_cuda Threads::Threads)
# With the library built in, but for its dlsym(), which ThreadSanitizer calls before it is ready.
get_target_property(limit_sources kerf_limit SOURCES)
list(FILTER limit_sources EXCLUDE REGEX "dlsym\\.cpp$")
add_executable(kerf_limit_riot_tsan limiter/riot.cpp ${limit_sources})
target_link_libraries(kerf_limit_riot_tsan PRIVATE kerf_fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(kerf_limit_riot_tsan PRIVATE -fsanitize=thread -g1 -O1)
target_link_options(kerf_limit_riot_tsan PRIVATE -fsanitize=thread)
set_source_files_properties(limiter/riot.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
