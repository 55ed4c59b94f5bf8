import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx

from python.rig import ENV, listening, refund_args, running, until
from writgate import Http


def connect_to_each_worker(url, pool):
    """By process id, a connection that stays open to that worker."""
    workers = {}

    def connect(_):
        connection = httpx.HTTPTransport(verify=False, limits=httpx.Limits(keepalive_expiry=None))
        process = httpx.Client(transport=connection, timeout=60).get(f"{url}/process").json()
        if workers.setdefault(process, connection) is not connection:
            connection.close()

    until(lambda: list(pool.map(connect, range(4))) and len(workers) == 4)
    return workers


def test_four_preloaded_workers_share_one_gate(rig):
    with contextlib.ExitStack() as stack:
        listener, url = stack.enter_context(listening())
        command = [sys.executable, "-m", "gunicorn", "python.preloaded:app", "--preload"]
        command += ["--workers", 4, "--worker-class", "uvicorn_worker.UvicornWorker"]
        command += ["--bind", f"fd://{listener.fileno()}", "--keep-alive", 600]
        options = {"cwd": rig.folder, "env": ENV, "pass_fds": [listener.fileno()]}
        stack.enter_context(running(*command, "--no-control-socket", **options))
        pool = stack.enter_context(ThreadPoolExecutor(4))
        agents = {
            process: rig.agent(Http(f"{url}/agent", transport=connection, timeout=60))
            for process, connection in connect_to_each_worker(url, pool).items()
        }

        def refund(agent, amount, order):
            return agent.call("propose_refund", refund_args(amount, order), id=f"{order}-{amount}")

        done = set()
        for process, agent in agents.items():
            reply = refund(agent, 1, f"ord_{process}0000")
            assert reply.result == process
            done.add(reply.request)

        # Every worker gets the same three refunds of an order at once. Two fit under 50 EUR.
        for order in ("ord_1", "ord_2", "ord_3"):
            calls = [
                pool.submit(lambda a=agent, o=order: [refund(a, n, o) for n in (20, 21, 22)])
                for agent in agents.values()
            ]
            paid = {reply.request for call in calls for reply in call.result() if reply.done}
            assert len(paid) == 2
            done |= paid

    assert sorted((rig.folder / "payments").read_text().split()) == sorted(done)
    assert rig.gate.log_verify()["ok"]
