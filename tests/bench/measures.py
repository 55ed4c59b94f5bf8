"""The parts of a benchmark run. Each gives figures by name; a speed is a count a second."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from support.postgres import Server

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["WRITGATE_BUILD"])
BENCH, WRITGATE = BUILD / "bin/writgate_bench", BUILD / "bin/writgate"
POLICY = HERE.parent / "support/shop.yaml"


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def natively(pattern, rounds, **variables):
    """The median of each benchmark that matches. Their rounds are shuffled together."""
    report = output_of(
        BENCH,
        f"--benchmark_filter={pattern}",
        f"--benchmark_repetitions={rounds}",
        "--benchmark_min_time=0.3",
        "--benchmark_enable_random_interleaving=true",
        "--benchmark_format=json",
        env=os.environ | variables,
    )
    samples = defaultdict(list)
    for run in json.loads(report)["benchmarks"]:
        if run.get("error_occurred"):
            sys.exit(f"{run['name']}: {run['error_message']}")
        if run["run_type"] == "iteration":
            name = run["name"].split("/iterations")[0].removesuffix("/real_time")
            samples[name].append(run["items_per_second"])
            for counter in run.keys() & {"p50_ms", "p99_ms", "bytes_per_write"}:
                samples[f"{name} {counter}"].append(run[counter])
    return {name: statistics.median(samples[name]) for name in sorted(samples)}


def commands(rounds, named):
    """Times whole commands in turn. `named` gives each one's words, or a function of the round."""
    seconds = defaultdict(list)
    for turn in range(rounds):
        for name, words in named.items():
            words, given = words(turn) if callable(words) else (words, "")
            start = time.perf_counter()
            output_of(*words, input=given)
            seconds[name].append(time.perf_counter() - start)
    return {name: 1 / statistics.median(spent) for name, spent in seconds.items()}


def decisions(folder):
    return natively("^(openssl_verify|check|rules|policy_load)", 7)


def writes(folder):
    figures = natively("^(sqlite_two_commits|writes/one_caller|writes_under_writ|write_on/)", 9)
    return figures | natively("^writes/(64_threads|10000_agents)", 3)


def memory(folder):
    figures = {}
    for name in ("writes/one_caller", "writes/64_threads"):
        # GNU time is the parent, since a child's peak starts from its parent's size.
        timed = ["time", "--format=%M", f"--output={folder}/peak"]
        output_of(*timed, BENCH, f"--benchmark_filter={name}", "--benchmark_format=json")
        figures[f"{name} peak_mb"] = int((folder / "peak").read_text()) / 1024
    return figures


def million(folder):
    figures = natively("^(writes_at_1m|writes/64_threads)", 5)
    return {name.replace("writes/64_threads", "writes_on_empty"): figures[name] for name in figures}


def postgres(folder):
    with Server() as server:
        return natively("^postgres_writes", 3, WRITGATE_BENCH_POSTGRES=server.new_store())


def fleet(folder):
    return json.loads(output_of(sys.executable, "-m", "bench.fleet"))


def hsm(folder):
    (folder / "softhsm2.conf").write_text(f"directories.tokendir = {folder}\n")
    variables = {"SOFTHSM2_CONF": str(folder / "softhsm2.conf")}
    env = os.environ | variables
    pins = ["--pin", "1234", "--so-pin", "1234"]
    output_of("softhsm2-util", "--init-token", "--free", "--label", "bench", *pins, env=env)
    module = "/usr/lib/softhsm/libsofthsm2.so"
    uri = f"pkcs11:token=bench;object=agent?module-path={module}&pin-value=1234"
    output_of(WRITGATE, "key", "generate", uri, env=env)
    return natively("^(hsm_sign|bare_c_sign)", 5, WRITGATE_BENCH_HSM=uri, **variables)


def sandbox(folder):
    return natively("^(sandbox_start|runsc_do)", 7)


def python(folder):
    report = json.loads(output_of(sys.executable, HERE / "python_overhead.py", "--json"))
    return {f"write_from/{name}": 1e6 / spent for name, spent in report["microseconds"].items()}


def log(folder):
    gate = [WRITGATE, "--gate", folder / "gate"]
    output_of(BUILD / "bin/fill_log", folder / "gate", POLICY, "200000")
    export = folder / "log.jsonl"
    with export.open("wb") as file:
        subprocess.run([*gate, "log", "export"], stdout=file, check=True)
    key = output_of(*gate, "log", "key").strip()
    verify = [WRITGATE, "log", "verify", "--export", export, "--log-key", key]
    return commands(7, {"log_verify": verify, "sha256sum": ["sha256sum", export]})


def command_line(folder):
    gate, key = [WRITGATE, "--gate", folder / "gate"], folder / "agent.pem"
    output_of(*gate, "init", "--audience", "shop-api")
    public = output_of(*gate, "key", "generate", key)
    output_of(*gate, "key", "add", "-", "--agent", "support-agent", input=public)
    output_of(*gate, "policy", "activate", POLICY)

    def sign(turn):
        claims = "--agent support-agent --user u-1 --audience shop-api --policy shop"
        call = f"--capability read_order --resource orders/ord_{turn + 1}"
        args = json.dumps({"order_id": f"ord_{turn + 1}"})
        return [*gate, "sign", "--key", key, *claims.split(), *call.split(), "--args", args], ""

    def submit(turn):
        user = json.dumps({"id": "u-1", "roles": ["support"]})
        return [*gate, "submit", "--user", user], output_of(*sign(turn)[0])

    return commands(
        60,
        {
            "command/version": [WRITGATE, "--version"],
            "command/sign": sign,
            "command/submit": submit,
            "openssl_version": ["openssl", "version"],
        },
    )


def peers(folder):
    (folder / "workload").write_text(output_of(BENCH, "--workload", "1024"))
    report = json.loads(output_of(HERE / "peers/run", BUILD / "peers", folder / "workload"))
    for name, peer in report.items():
        print(f"  {name}: {peer['version']} {peer.get('workers', '')}", file=sys.stderr)
    figures = {name: peer["per_second"] for name, peer in report.items()}
    figures["tenuo_remembered_warrant"] = figures["tenuo"]
    figures["tenuo"] = report["tenuo"]["authorizer_per_second"]
    return figures
