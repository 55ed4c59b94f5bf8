from python.fixtures import prefix, rig  # noqa: F401
