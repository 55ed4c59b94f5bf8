writgate_suite(json VECTORS writgate_json)
