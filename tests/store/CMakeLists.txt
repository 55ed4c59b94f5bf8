writgate_suite(store writgate_store)
