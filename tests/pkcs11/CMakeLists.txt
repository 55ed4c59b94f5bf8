find_library(WRITGATE_SOFTHSM softhsm2 PATH_SUFFIXES softhsm pkcs11 REQUIRED)
find_library(WRITGATE_TPM_MODULE tpm2_pkcs11 PATH_SUFFIXES pkcs11 REQUIRED)
find_program(WRITGATE_TPM_DAEMON tpm2-abrmd REQUIRED)

add_library(faulty_hsm MODULE module/faulty_hsm.cpp)
target_link_libraries(faulty_hsm PRIVATE PkgConfig::p11kit ${CMAKE_DL_LIBS})
target_compile_definitions(faulty_hsm PRIVATE SOFTHSM="${WRITGATE_SOFTHSM}")

add_executable(hsm_sign_and_exit module/sign_and_exit.cpp)
target_link_libraries(hsm_sign_and_exit PRIVATE writgate_pkcs11)

add_executable(hsm_key_host module/key_host.cpp)
target_link_libraries(hsm_key_host PRIVATE writgate_pkcs11)

writgate_suite(pkcs11 writgate_pkcs11)
add_dependencies(pkcs11_test faulty_hsm hsm_sign_and_exit hsm_key_host)
target_compile_definitions(
  pkcs11_test PRIVATE SOFTHSM="${WRITGATE_SOFTHSM}" FAULTY_HSM="$<TARGET_FILE:faulty_hsm>"
                      SIGN_AND_EXIT="$<TARGET_FILE:hsm_sign_and_exit>"
                      KEY_HOST="$<TARGET_FILE:hsm_key_host>" TPM_MODULE="${WRITGATE_TPM_MODULE}"
                      TPM_DAEMON="${WRITGATE_TPM_DAEMON}")
