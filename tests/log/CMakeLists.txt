writgate_suite(log VECTORS writgate_log)
