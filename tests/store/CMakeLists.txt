writgate_suite(store writgate_store)

# Timings are never tests, so this is built only on request.
add_executable(store_scale EXCLUDE_FROM_ALL scale/store_scale.cpp)
target_include_directories(store_scale PRIVATE ..)
target_link_libraries(store_scale PRIVATE writgate_store)
