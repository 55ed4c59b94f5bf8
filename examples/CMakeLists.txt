add_executable(c_host c/host.c)
target_link_libraries(c_host PRIVATE writgate::writgate)

add_executable(credits_host cpp/credits.cpp)
target_link_libraries(credits_host PRIVATE writgate::writgate SQLite::SQLite3)

foreach(program agent shop payments)
  add_executable(refund_${program} refund/${program}.cpp)
  target_link_libraries(refund_${program} PRIVATE writgate::writgate SQLite::SQLite3)
endforeach()
