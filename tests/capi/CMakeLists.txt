writgate_suite(capi writgate writgate_webauthn SQLite::SQLite3)
target_sources(capi_test PRIVATE ../webauthn/authenticator.cpp)
