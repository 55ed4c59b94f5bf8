file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(writgate SHARED ${sources})
add_library(writgate::writgate ALIAS writgate)
target_include_directories(writgate PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(writgate PRIVATE WRITGATE_VERSION="${PROJECT_VERSION}")
target_link_libraries(writgate PRIVATE writgate_analysis writgate_audit writgate_rehearsal writgate_sandbox)

# Threads and fork handlers outlive any handle, so the library is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(writgate PRIVATE LINKER:--version-script=${exports},-z,nodelete,--as-needed)
set_target_properties(writgate PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS
                                                                                 ${exports})
