# The assets become string constants, so that the program needs no files beside it.
set(assets "")
foreach(asset console.css console.js icon.svg)
  file(READ assets/${asset} content)
  string(MAKE_C_IDENTIFIER ${asset} name)
  string(APPEND assets "inline constexpr char ${name}[] = R\"asset(${content})asset\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS assets/${asset})
endforeach()
file(CONFIGURE OUTPUT embedded/assets.inc CONTENT "@assets@" @ONLY)

# The console sees only the public headers, http/ and its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(writgate_console STATIC ${sources})
target_include_directories(writgate_console SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_link_libraries(writgate_console PRIVATE writgate writgate_http fmt::fmt Threads::Threads)
