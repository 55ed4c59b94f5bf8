# Each NAME_target.cpp checks one parser. The suite replays inputs/NAME through it, and with
# WRITGATE_FUZZ it is also the program NAME_fuzzer, which ./run builds and runs.
option(WRITGATE_FUZZ "Build the libFuzzer programs (needs clang)" OFF)

writgate_suite(fuzz writgate_audit writgate_import)

if(WRITGATE_FUZZ)
  foreach(layer base json envelope schema cel log policy records ledger approvals requests passkeys
                audit http serve import)
    get_target_property(type writgate_${layer} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      target_compile_options(writgate_${layer} PRIVATE -fsanitize=fuzzer-no-link)
    endif()
  endforeach()
  set(names json envelope writ schema checkpoint cel policy export http token settings mcp openapi)
  set(layers json envelope envelope schema log cel policy audit http serve serve serve import)
  foreach(name layer IN ZIP_LISTS names layers)
    add_executable(${name}_fuzzer ${name}_target.cpp engine/entry.cpp)
    target_include_directories(${name}_fuzzer PRIVATE ..)
    target_compile_definitions(${name}_fuzzer PRIVATE FUZZ_TARGET=${name}_target)
    target_link_libraries(${name}_fuzzer PRIVATE writgate_${layer} writgate_base -fsanitize=fuzzer)
  endforeach()
endif()
