writgate_suite(policy VECTORS writgate_policy)
