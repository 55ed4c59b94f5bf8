writgate_suite(base writgate_base)
