import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx

from python.rig import ENV, listening, refund_args, running, until
from writgate import Http


def test_four_preloaded_workers_share_one_gate(rig):
    with contextlib.ExitStack() as stack:
        listener, url = stack.enter_context(listening())
        command = [sys.executable, "-m", "gunicorn", "python.preloaded:app", "--preload"]
        command += ["--workers", 4, "--worker-class", "uvicorn_worker.UvicornWorker"]
        command += ["--bind", f"fd://{listener.fileno()}", "--no-control-socket"]
        stack.enter_context(
            running(*command, cwd=rig.folder, env=ENV, pass_fds=[listener.fileno()])
        )
        # A connection for each call, so that calls spread over the workers.
        http = httpx.Limits(max_keepalive_connections=0)
        agent = rig.agent(Http(f"{url}/agent", limits=http))
        pool, workers, rounds = stack.enter_context(ThreadPoolExecutor(12)), set(), []

        def race():
            """Sends three refunds of one order four times each. Two fit under 50 EUR."""
            order = f"ord_{1000 + len(rounds)}"

            def send(amount):
                args = refund_args(amount, order)
                return agent.call("propose_refund", args, id=f"{order}-{amount}")

            rounds.append({r.request: r.result for r in pool.map(send, [20, 21, 22] * 4) if r.done})
            workers.update(rounds[-1].values())
            return len(workers) == 4

        until(race)

    assert {len(done) for done in rounds} == {2}
    payments = (rig.folder / "payments").read_text().split()
    assert sorted(payments) == sorted(request for done in rounds for request in done)
    assert rig.gate.log_verify()["ok"]
