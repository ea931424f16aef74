find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX nvml_conformance) # It needs NVIDIA's header.
list(FILTER sources EXCLUDE REGEX "_fuzzer\\.cpp$") # For scripts/fuzz.
add_executable(kerf_tests ${sources})
target_include_directories(kerf_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kerf_tests PRIVATE
  kerf_agent kerf_cel kerf_insight kerf_live GTest::gmock_main ${RAPIDCHECK_LIBRARY})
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
