"""Measures Writgate beside what it is compared with, in one run. See docs/performance.md."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from bench import gateways, measures

PARTS = [
    "decisions",
    "writes",
    "serve",
    "peers",
    "nginx",
    "toolhive",
    "contextforge",
    "memory",
    "log",
    "hsm",
    "python",
    "command_line",
    "postgres",
    "fleet",
    "sandbox",
    "million",
    "serve_million",
]
LONG_PARTS = {"peers", "nginx", "toolhive", "contextforge", "million", "serve_million"}

# Each ratio is the first speed over the second, with the least that is aimed for.
RATIOS = {
    "check_vs_openssl_verify": ("check/es256", "openssl_verify", 1.6),
    "check_vs_tenuo": ("check/es256", "tenuo", 2),
    "check_vs_tenuo_remembered_warrant": ("check/es256", "tenuo_remembered_warrant", None),
    "rules_vs_cedar": ("rules", "cedar", 10),
    "rules_vs_cel_go": ("rules", "cel_go", 2),
    "rules_vs_opa": ("rules", "opa", None),
    "write_vs_two_commits": ("writes/one_caller", "sqlite_two_commits", 0.6),
    "write_under_writ_vs_plain": ("writes_under_writ", "writes/one_caller", 0.77),
    "writes_vs_hand_built": ("writes/64_threads", "hand_built", 8),
    "writes_at_1m_vs_empty": ("writes_at_1m", "writes_on_empty", 0.8),
    "fleet_1_worker_vs_sql": ("fleet/one_worker", "plain_sql/one_worker", 0.9),
    "fleet_1_agent_vs_sql": ("fleet/one_agent", "plain_sql/one_agent", 2.5),
    "fleet_16_agents_vs_sql": ("fleet/many_agents", "plain_sql/many_agents", 0.8),
    "serve_vs_library": ("serve", "writes/64_threads", 0.5),
    "serve_vs_contextforge": ("serve", "contextforge", 10),
    "serve_vs_toolhive": ("serve", "toolhive", 2),
    "serve_vs_nginx": ("serve", "nginx", None),
    "log_verify_vs_sha256sum": ("log_verify", "sha256sum", 1),
    "ed25519_vs_es256": ("check/ed25519", "check/es256", None),
    "rules_among_1000_vs_2": ("rules_among_1000", "rules_among_2", None),
    "writes_10000_agents_vs_one": ("writes/10000_agents", "writes/64_threads", None),
    "hsm_sign_vs_c_sign": ("hsm_sign", "bare_c_sign", None),
    "python_guard_vs_c": ("write_from/python_guard", "write_from/c", 0.9),
    "python_steps_vs_c": ("write_from/python_steps", "write_from/c", 0.9),
    "start_vs_openssl_command": ("command/version", "openssl_version", None),
    "sandbox_start_vs_runsc_do": ("sandbox_start", "runsc_do", 0.77),
}
# Costs, with the most that is aimed for: one figure over another, or one alone.
COSTS = {
    "p99_at_1m_vs_empty": ("writes_at_1m p99_ms", "writes_on_empty p99_ms", 2),
    "write_on_200_resources_vs_plain": ("write_on/one_resource", "write_on/200_resources", 20),
    "bytes_per_write": ("writes/64_threads bytes_per_write", None, 2500),
    "bytes_per_write_at_1m": ("writes_at_1m bytes_per_write", None, 2500),
}


def show(figures, ratios):
    for name, value in figures.items():
        speed = "" if " " in name else f" a second{1e6 / value:14,.2f} µs each"
        print(f"{name:40}{value:14,.2f}{speed}")
    print()
    for name, ratio in ratios.items():
        verdict = ""
        if aim := (RATIOS | COSTS)[name][2]:
            meets, bound = (ratio <= aim, "most") if name in COSTS else (ratio >= aim, "least")
            verdict = f"   {'meets' if meets else 'MISSES'} at {bound} {aim}"
        print(f"{name:40}{ratio:14.2f}{verdict}")


def main():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument(
        "--peers",
        action="store_true",
        help="also build and time the peers (needs cargo and go), and fill a 3 GB store",
    )
    parser.add_argument("--json", action="store_true", help='print {"ratios", "figures"}')
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only: {', '.join(PARTS)}")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    parts = options.parts or [part for part in PARTS if options.peers or part not in LONG_PARTS]
    if "peers" in parts:  # before anything is timed
        measures.output_of(measures.HERE / "peers/run", "--install", measures.BUILD / "peers")
    gateways.install_peers(parts)

    figures = {}
    for part in parts:
        print(f"Measuring: {part}", file=sys.stderr)
        # In the build folder, since /tmp may be in memory, where nothing is durable.
        with tempfile.TemporaryDirectory(dir=measures.BUILD) as folder:
            if part in {"postgres", "fleet", "sandbox"}:  # these run as a user who may not reach it
                os.environ.pop("TMPDIR", None)
            else:
                os.environ["TMPDIR"] = folder
            os.sync()
            measure = getattr(measures, part, None) or getattr(gateways, part)
            figures |= measure(Path(folder))
    ratios = {
        name: round(figures[ours] / (figures[theirs] if theirs else 1), 3)
        for name, (ours, theirs, _) in (RATIOS | COSTS).items()
        if ours in figures and (theirs is None or theirs in figures)
    }
    if options.json:
        print(json.dumps({"ratios": ratios, "figures": figures}, indent=2))
    else:
        show(figures, ratios)


main()
