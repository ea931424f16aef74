# `kerf compare` alone, built for a quick first result and not for speed. Most of the compiler's time
# goes into headers and templates that every folder repeats. So this compiles the simulator as just
# two units, one for each of two cores, and a name in an anonymous namespace must be unique in each.

# kerf_compare_unit(NAME LIBRARY... FILES FILE...)
function(kerf_compare_unit name)
  cmake_parse_arguments(PARSE_ARGV 1 unit "" "" FILES)
  add_library(${name} OBJECT ${unit_FILES})
  foreach(library IN LISTS unit_UNPARSED_ARGUMENTS)
    get_target_property(sources kerf_${library} SOURCES)
    get_target_property(libraries kerf_${library} LINK_LIBRARIES)
    list(FILTER libraries EXCLUDE REGEX "^kerf_")
    list(FILTER sources EXCLUDE REGEX "/scheduler/defrag/")
    target_sources(${name} PRIVATE ${sources})
    target_link_libraries(${name} PUBLIC ${libraries})
  endforeach()
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/apps)
  # The same files are checked for warnings, and by clang-tidy, as parts of their own libraries.
  target_compile_options(${name} PRIVATE -Og -w)
  set_target_properties(${name} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
endfunction()

kerf_compare_unit(kerf_compare_io base cel k8s trace FILES ../cli/flags.cpp)
target_link_libraries(kerf_compare_io PRIVATE CLI11::CLI11)
target_compile_definitions(kerf_compare_io PRIVATE KERF_VERSION="${PROJECT_VERSION}")

kerf_compare_unit(kerf_compare_engine model scheduler sim report
  FILES ../kerf/compare.cpp ../kerf/console.cpp ../kerf/experiment_flags.cpp)
target_link_libraries(kerf_compare_engine PRIVATE kerf_compare_io)

add_executable(kerf-compare main.cpp)
target_link_libraries(kerf-compare PRIVATE kerf_compare_engine kerf_compare_io kerf_web)
set_target_properties(kerf-compare PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerf)
