writgate_suite(model writgate_test_business writgate_audit)

add_test(NAME model_on_postgres COMMAND model_test)
set_tests_properties(
  model_on_postgres PROPERTIES TIMEOUT 600 ENVIRONMENT
                               "WRITGATE_STORE=postgresql;WRITGATE_MODEL_RUNS=2")
