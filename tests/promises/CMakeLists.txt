writgate_suite(promises writgate_test_business writgate_audit)

add_test(NAME promises_on_postgres COMMAND promises_test --source-file-exclude=*counters_test*)
set_tests_properties(promises_on_postgres PROPERTIES TIMEOUT 600 ENVIRONMENT WRITGATE_STORE=postgresql)
