writgate_suite(json writgate_json)
