writgate_suite(schema VECTORS writgate_schema)
