# A project that uses Writgate: installed, or with -DSOURCE=FOLDER -DBINARY=FOLDER as a subdirectory.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)
enable_testing()

if(SOURCE)
  # Seen from BINARY, the sources are where they are for the main build, whose objects ccache has.
  set(CMAKE_CXX_COMPILER_LAUNCHER env -C ${BINARY} ccache)
  add_subdirectory(${SOURCE} ${BINARY})
  unset(CMAKE_CXX_COMPILER_LAUNCHER)
else()
  find_package(writgate 0.1 REQUIRED)
endif()

add_executable(host_c host.c)
add_executable(host_cpp host.cpp)
target_link_libraries(host_c PRIVATE writgate::writgate)
target_link_libraries(host_cpp PRIVATE writgate::writgate)
target_compile_features(host_cpp PRIVATE cxx_std_17)
