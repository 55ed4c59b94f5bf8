# `policy import` sees only the public headers, serve/ and its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(writgate_import STATIC ${sources})
target_link_libraries(writgate_import PUBLIC writgate_serve)
