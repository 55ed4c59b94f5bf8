find_package(Boost 1.74 REQUIRED CONFIG)
find_package(OpenSSL 3.0 REQUIRED COMPONENTS SSL)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(writgate_http STATIC ${sources})
target_link_libraries(writgate_http PRIVATE Boost::headers OpenSSL::SSL fmt::fmt Threads::Threads)
