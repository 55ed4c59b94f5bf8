writgate_suite(metrics writgate)
