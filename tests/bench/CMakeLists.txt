find_package(benchmark REQUIRED)

# Timings are never tests, so this is built only on request.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(writgate_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(writgate_bench PRIVATE writgate writgate_gate benchmark::benchmark)
target_compile_definitions(writgate_bench PRIVATE WRITGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
