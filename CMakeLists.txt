cmake_minimum_required(VERSION 3.22)
project(
  writgate
  VERSION 0.2.0
  DESCRIPTION "A gate between AI agents and the APIs that they write to"
  LANGUAGES C CXX)

option(WRITGATE_TESTS "Build the tests and benchmarks" OFF)
option(WRITGATE_EXAMPLES "Build the examples" ${WRITGATE_TESTS})
option(WRITGATE_WERROR "Treat warnings as errors" OFF)
set(WRITGATE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

add_subdirectory(src)
if(WRITGATE_EXAMPLES)
  add_subdirectory(examples)
endif()
include(cmake/Install.cmake)
if(WRITGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
