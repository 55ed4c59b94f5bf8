# One target a folder. A folder uses only those in the groups above its own.
writgate_layer(base fmt::fmt PkgConfig::sodium PkgConfig::utf8proc PkgConfig::gmp ${WRITGATE_CCTZ}
               Threads::Threads)

writgate_layer(json writgate_base PkgConfig::rapidjson PkgConfig::utf8proc)

writgate_layer(crypto writgate_json OpenSSL::Crypto PkgConfig::gmp)

writgate_layer(pkcs11 writgate_crypto PkgConfig::p11kit ${CMAKE_DL_LIBS})
writgate_layer(envelope writgate_crypto)
writgate_layer(webauthn writgate_crypto)
writgate_layer(schema writgate_crypto PkgConfig::re2 PkgConfig::idn2)
writgate_layer(cel writgate_json PkgConfig::re2 PkgConfig::utf8proc)
writgate_layer(log writgate_crypto)

writgate_layer(policy writgate_envelope writgate_schema writgate_cel PkgConfig::yaml)
writgate_layer(sandbox writgate_schema)

writgate_layer(analysis writgate_policy ${CMAKE_DL_LIBS})
target_include_directories(writgate_analysis SYSTEM PUBLIC ${WRITGATE_Z3_HEADERS})

writgate_layer(store writgate_json SQLite::SQLite3 ${CMAKE_DL_LIBS})
target_include_directories(writgate_store SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})

writgate_layer(records writgate_store writgate_policy writgate_envelope)

writgate_layer(ledger writgate_records writgate_log writgate_pkcs11)

writgate_layer(approvals writgate_ledger)

writgate_layer(requests writgate_approvals)

writgate_layer(admin writgate_requests)
writgate_layer(metrics writgate_requests)

writgate_layer(passkeys writgate_admin writgate_webauthn)

writgate_layer(gate writgate_passkeys writgate_metrics)

writgate_layer(audit writgate_gate)
writgate_layer(rehearsal writgate_gate)

add_subdirectory(capi)

add_subdirectory(http)
add_subdirectory(console)
add_subdirectory(serve)
add_subdirectory(import)
add_subdirectory(cli)
