writgate_suite(crypto VECTORS writgate_crypto)
