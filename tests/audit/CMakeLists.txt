writgate_suite(audit writgate_test_rig writgate_audit)

# Only scale/measure builds this.
add_executable(fill_log EXCLUDE_FROM_ALL scale/fill_log.cpp)
target_link_libraries(fill_log PRIVATE writgate_gate)
