# `serve` sees only the public headers, http/ and its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(writgate_serve STATIC ${sources})
target_link_libraries(
  writgate_serve
  PUBLIC writgate writgate_http fmt::fmt
  PRIVATE OpenSSL::Crypto PkgConfig::yaml PkgConfig::utf8proc Threads::Threads)
