"""Builds the hosts of docs/embedding.md in each way that the page gives."""

import json
import os
import shutil

import pytest

from python.documents import code_in
from python.rig import installed_env, run
from support.shop import BUILD, ROOT


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "packaging" / "consumer", tmp_path / "consumer")
    for language in ("c", "cpp"):
        (folder / f"host.{language}").write_text(code_in("docs/embedding.md", language)[0])
    return folder


def refunds(rig, host, amount, **options):
    said, reply = run(host, rig.sign(amount), cwd=rig.folder, **options).splitlines()
    return said == f"refunding {amount}" and json.loads(reply)["state"] == "done"


def test_find_package(rig, prefix, project):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    assert refunds(rig, project / "build" / "host_c", 1)
    assert refunds(rig, project / "build" / "host_cpp", 2)


def test_pkg_config(rig, prefix, project):
    env = installed_env(prefix)
    flags = run("pkg-config", "--cflags", "--libs", "writgate", env=env).split()
    run("cc", "-std=c99", "-Wall", "-Werror", "-o", "host", "host.c", *flags, cwd=project)
    assert refunds(rig, project / "host", 1, env=env)


def test_the_command_finds_the_library_beside_it(prefix):
    assert f"libwritgate.so.0 => {prefix}/" in run("ldd", prefix / "bin" / "writgate")


def test_the_debian_package(rig, tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("writgate_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libsodium" in depends and "-dev" not in depends
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (tmp_path / "root/usr/include/writgate/writgate.h").exists()
    keys = run(tmp_path / "root/usr/bin/writgate", "key", "list", "--gate", rig.folder / "gate")
    assert "support-agent" in keys


def as_subdirectory(project):
    build = project / "build"
    run(
        "cmake", "-GNinja", "-S", project, "-B", build, f"-DSOURCE={ROOT}", "-DCMAKE_UNITY_BUILD=ON"
    )
    return build


def test_a_subdirectory_brings_no_tests_and_changes_no_settings(project):
    build = as_subdirectory(project)
    assert "Total Tests: 0" in run("ctest", "--test-dir", build, "-N")
    commands = run("ninja", "-C", build, "-t", "commands")
    assert f"{ROOT}/tests" not in commands and "Installing" not in run("cmake", "--install", build)
    (own,) = (line for line in commands.splitlines() if "host_cpp.dir" in line and " -c " in line)
    assert f"-I{ROOT}/include" in own and "-Wall" not in own and f"{ROOT}/src" not in own


@pytest.mark.skipif(not os.environ.get("WRITGATE_SLOW"), reason="it compiles; set WRITGATE_SLOW=1")
def test_slowly_a_subdirectory_builds(rig, project):
    build = as_subdirectory(project)
    run("cmake", "--build", build, "--target", "host_cpp", "-j2")
    assert refunds(rig, build / "host_cpp", 1)
