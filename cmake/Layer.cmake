# writgate_layer(NAME LIBRARY...) makes the static library writgate_NAME from src/NAME.
function(writgate_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(writgate_${name} STATIC ${sources})
  target_include_directories(writgate_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(writgate_${name} PUBLIC ${ARGN})
endfunction()
