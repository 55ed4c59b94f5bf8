writgate_suite(log writgate_log)
