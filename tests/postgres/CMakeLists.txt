writgate_suite(postgres writgate_test_rig writgate_audit)

# The gate's own suite again, with fewer random cases, and without those that commit by the thousand.
# `WRITGATE_STORE=postgresql gate_test` runs it whole.
add_test(NAME gate_on_postgres COMMAND gate_test
                                       "--test-case-exclude=*flood*,*however many*,*root of their tree")
set_tests_properties(
  gate_on_postgres PROPERTIES TIMEOUT 600 ENVIRONMENT
                              "WRITGATE_STORE=postgresql;RC_PARAMS=seed=1 max_success=10")
