writgate_suite(cel writgate_cel)

# The Python tests in this folder reach the evaluator through this program.
add_executable(cel_driver driver/main.cpp)
target_link_libraries(cel_driver PRIVATE writgate_cel)
