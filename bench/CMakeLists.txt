find_package(benchmark REQUIRED)

add_executable(kerf_placement_bench placement_bench.cpp)
target_link_libraries(kerf_placement_bench PRIVATE kerf_sim kerf_trace benchmark::benchmark)

add_executable(kerf_bare_binds bare_binds.cpp)
target_link_libraries(kerf_bare_binds PRIVATE kerf_live)

add_executable(kerf_policy_bench policy_bench.cpp)
target_link_libraries(kerf_policy_bench PRIVATE kerf_sim kerf_trace)

add_executable(kerf_sharing_bench sharing_bench.cpp)
target_link_libraries(kerf_sharing_bench PRIVATE kerf_engine)
