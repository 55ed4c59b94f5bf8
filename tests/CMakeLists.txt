find_package(doctest REQUIRED)
find_library(WRITGATE_RAPIDCHECK rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(writgate_test_support STATIC ${support_sources})
target_include_directories(writgate_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(writgate_test_support PUBLIC writgate_json doctest::doctest
                                                   ${WRITGATE_RAPIDCHECK})
target_compile_definitions(
  writgate_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                               WRITGATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(writgate_test_rig STATIC support/gate/rig.cpp)
target_link_libraries(writgate_test_rig PUBLIC writgate_test_support writgate_gate)
target_compile_options(writgate_test_rig PRIVATE -O0)
add_library(writgate_test_business STATIC support/gate/business.cpp)
target_link_libraries(writgate_test_business PUBLIC writgate_test_rig)
target_compile_options(writgate_test_business PRIVATE -O0)

# writgate_suite(NAME [VECTORS] LIBRARY...) builds the calling folder's *.cpp into the program
# NAME_test. With VECTORS, its VECTOR_TESTs are the test NAME_vectors, which is skipped if none ran.
function(writgate_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite VECTORS "" "")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE writgate_test_support ${suite_UNPARSED_ARGUMENTS})
  # Test code gains nothing from optimisation, and builds three times faster without it.
  target_compile_options(${name}_test PRIVATE -O0)
  if(suite_VECTORS)
    add_test(NAME ${name} COMMAND ${name}_test --test-suite-exclude=vectors)
    add_test(NAME ${name}_vectors COMMAND ${name}_test --test-suite=vectors)
    set_tests_properties(${name}_vectors PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION
                                                    "test cases: +0 ")
  else()
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
