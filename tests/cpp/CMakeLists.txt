writgate_suite(cpp writgate)

# test_hosts.py runs these. C++17 is the oldest standard that the header promises.
foreach(language c cpp)
  add_executable(host_0_1_${language} hosts_0_1/host.${language})
  target_link_libraries(host_0_1_${language} PRIVATE writgate::writgate)
  set_target_properties(host_0_1_${language} PROPERTIES CXX_STANDARD 17)
endforeach()
