find_package(benchmark REQUIRED)

# Timings are never tests, so this is built only on request.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(writgate_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(writgate_bench PRIVATE writgate writgate_gate benchmark::benchmark)
target_compile_definitions(writgate_bench PRIVATE WRITGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# What stands between the fleet and its server's disk.
add_executable(bench_network EXCLUDE_FROM_ALL distance/network.cpp)
target_link_libraries(bench_network PRIVATE writgate_base)
add_library(bench_disk MODULE EXCLUDE_FROM_ALL distance/disk.cpp)
target_link_libraries(bench_disk PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(writgate_bench bench_network bench_disk)
