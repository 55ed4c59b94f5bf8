find_package(CLI11 REQUIRED)

# The command line sees only the public headers and its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(writgate_cli ${sources})
target_link_libraries(writgate_cli PRIVATE writgate writgate_console writgate_import fmt::fmt CLI11::CLI11)
set_target_properties(writgate_cli PROPERTIES OUTPUT_NAME writgate)
