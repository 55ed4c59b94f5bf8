# What `cmake --install`, CPack and the Python wheel hold.
option(WRITGATE_INSTALL "Add Writgate's install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT WRITGATE_INSTALL)
  return()
endif()

# A wheel cannot hold symbolic links, so there the library has only its SONAME.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set_target_properties(writgate PROPERTIES VERSION 0)
  set_target_properties(writgate_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  install(
    TARGETS writgate writgate_cli
    RUNTIME DESTINATION writgate/native/bin
    LIBRARY DESTINATION writgate/native/lib NAMELINK_SKIP)
  install(PROGRAMS bindings/python/command DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME writgate)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Every path is relative to the file that holds it, so an installed tree can be moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_target_properties(writgate_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS writgate EXPORT writgate INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS writgate_cli)
install(DIRECTORY include/writgate TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/writgate)
install(EXPORT writgate NAMESPACE writgate:: FILE writgateConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(writgateConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/writgateConfigVersion.cmake DESTINATION ${package_folder})

configure_file(cmake/writgate.pc.in writgate.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/writgate.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Writgate project" CACHE STRING "The package's maintainer")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libpq5, libz3-4, runsc")
  include(CPack)
endif()
