"""Builds the hosts of docs/embedding.md in each way that the page gives."""

import json
import os
import shutil

import pytest

from python import cached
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


def test_a_subdirectory_builds_no_tests_and_changes_no_settings(rig, project):
    build = project / "build"
    with cached.build_folder() as binary, cached.ccache_under(ROOT) as ccache:
        defined = cached.settings() | {"SOURCE": ROOT, "BINARY": binary}
        flags = [f"-D{name}={value}" for name, value in defined.items()]
        run("cmake", "-GNinja", "-S", project, "-B", build, *flags)
        run("cmake", "--build", build, "--target", "host_c", env=os.environ | ccache)
        assert refunds(rig, build / "host_c", 1)

        assert "Total Tests: 0" in run("ctest", "--test-dir", build, "-N")
        assert "Installing" not in run("cmake", "--install", build, "--prefix", project / "none")
        commands = run("ninja", "-C", build, "-t", "commands")
    assert f"{ROOT}/tests" not in commands
    (own,) = (line for line in commands.splitlines() if "host_cpp.dir" in line and " -c " in line)
    assert f"-I{ROOT}/include" in own and "-Wall" not in own and f"{ROOT}/src" not in own
