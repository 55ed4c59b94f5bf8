"""Lets each way of building find the main build's objects in ccache, and so take seconds.

ccache sees the same compilation if the compiler and flags are the same, and so are the paths as
seen from the build folder. So each such folder is at the top of its sources, like the main one.
"""

import contextlib
import re
import tempfile
import warnings
from pathlib import Path

from support.shop import BUILD, ROOT

_SHARED = "CMAKE_UNITY_BUILD|CMAKE_BUILD_TYPE|CMAKE_CXX_COMPILER|CMAKE_CXX_FLAGS|WRITGATE_WERROR"


def settings():
    """Those of the main build's CMake settings that reach the compiler."""
    found = re.findall(rf"^({_SHARED}):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return dict(found)


def build_folder():
    return tempfile.TemporaryDirectory(prefix="build-", dir=ROOT)


def wheel_flags(folder):
    """The same, for pip or uv."""
    defined = settings() | {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}
    options = {"build-dir": folder, "cmake.build-type": defined.pop("CMAKE_BUILD_TYPE")}
    options |= {f"cmake.define.{name}": value for name, value in defined.items()}
    return [f"--config-settings={name}={value}" for name, value in options.items()]


@contextlib.contextmanager
def ccache_under(base):
    """The environment for building sources under `base`. A miss is slow but right, so it warns."""
    with tempfile.NamedTemporaryFile() as log:
        yield {"CCACHE_BASEDIR": str(base), "CCACHE_STATSLOG": log.name}
        events = Path(log.name).read_text().split()
    hits = events.count("direct_cache_hit") + events.count("preprocessed_cache_hit")
    if (misses := events.count("cache_miss")) or not hits:
        warnings.warn(f"ccache had {hits} objects, and {misses} were compiled again", stacklevel=3)
