import asyncio
import json
import sys
from decimal import Decimal

import pytest
from mcp import Client, StdioServerParameters
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

from python.rig import ENV, TOKEN, USER, refund_args
from writgate import Worker
from writgate.mcp import Guarded, McpTransport, signing_server
from writgate.tools import arun, tool_name


def test_a_guarded_tool_runs_only_for_a_signed_and_allowed_request(rig):
    server = MCPServer("shop", log_level=None)

    @Guarded(server, rig.gate, user=lambda _: USER).guard("propose_refund", facts=rig.facts)
    async def refund(
        context: Context, amount: Decimal = Field(gt=0.05), by: str = Field("mcp"), **args
    ):
        return rig.refund(amount=amount, **args) | {by: context.mcp_server.name}

    async def main():
        async with Client(server) as client:
            assert (await client.call_tool("propose_refund", refund_args())).is_error
            forged = await client.call_tool("propose_refund", {"envelope": "a.b.c"})
            assert json.loads(forged.content[0].text)["outcome"] == "rejected"

            agent = rig.agent(McpTransport(client))
            assert (await agent.acall("propose_refund", refund_args(500))).codes[0] == "rule"
            rig.change_policy()
            reply = await agent.acall("propose_refund", refund_args(Decimal("0.10")))
            assert reply.result == {"refunded": Decimal("0.1"), "mcp": "shop"}
            assert (await agent.acall("propose_refund", refund_args(0.01))).codes == ["refused"]
            with pytest.raises(RuntimeError, match="acall"):
                agent.catalog()

    asyncio.run(main())
    assert rig.paid == [Decimal("0.1")]


def test_the_signing_server_offers_the_catalog_and_goes_on_after_approval(rig, url):
    async def main():
        async with Client(signing_server(rig.agent(url))) as client:

            async def call(amount):
                result = await client.call_tool("propose_refund", refund_args(amount))
                return result.is_error, result.content[0].text

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["read_order"].annotations.read_only_hint
            assert set(tools["propose_refund"].input_schema["properties"]) == set(refund_args())

            is_error, text = await call(140.5)
            assert not is_error and "waits for a person's approval" in text
            rig.vote()
            assert await call(140.5) == (False, 'Done.\nResult: {"refunded":140.5}')
            is_error, text = await call(140.5)
            assert is_error and "duplicate" in text

    asyncio.run(main())
    assert rig.paid == [Decimal("140.5")]


class Tokens:
    async def verify_token(self, token):
        if token == TOKEN:
            return AccessToken(token=token, client_id="desk", scopes=["support"], subject=USER.id)
        return None


def guarded_server(rig):
    auth = AuthSettings(issuer_url="http://127.0.0.1", resource_server_url=None)
    server = MCPServer("shop", token_verifier=Tokens(), auth=auth, log_level=None)
    rig.guard(on=Guarded(server, rig.gate, user=lambda t: {"id": t.subject, "roles": t.scopes}))
    return [rig.serve(server.streamable_http_app()) + "/mcp", "--mcp"]


@pytest.mark.parametrize("host", ["http", "mcp"])
def test_a_stock_client_starts_the_signing_server(rig, host, request):
    words = guarded_server(rig) if host == "mcp" else [request.getfixturevalue("url")]
    words += ["--agent", "support-agent", "--audience", "shop-api", "--user", USER.id]
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "writgate.mcp", *words, "--key", str(rig.folder / "agent.pem")],
        env=ENV | {"WRITGATE_TOKEN": TOKEN},
    )

    async def main():
        async with Client(command) as client:
            return await client.call_tool("propose_refund", refund_args(12.5))

    assert asyncio.run(main()).content[0].text == 'Done.\nResult: {"refunded":12.5}'


def test_a_name_that_providers_refuse_is_mapped_and_mapped_back(rig, url, odd_names):
    async def main():
        async with Client(signing_server(rig.agent(url))) as client:
            for name in odd_names:  # before any listing, as after a restart of the server
                await client.call_tool(tool_name(name), {"id": 1})
            return {tool.name for tool in (await client.list_tools()).tools}

    assert asyncio.run(main()) >= set(map(tool_name, odd_names))
    assert rig.paid == odd_names


def test_a_call_that_was_overtaken_does_not_pass_for_a_new_write(rig, url):
    rig.change_policy("repeat_window: 0s")

    async def main():
        async with Client(signing_server(rig.agent(url))) as client:

            async def call(amount, order="ord_1"):
                result = await client.call_tool("propose_refund", refund_args(amount, order))
                return result.content[0].text

            for amount in (3, 1, 3):
                await call(amount)
            await call(60)
            rig.vote()
            await asyncio.to_thread(Worker(rig.gate, lambda _: USER).run_once)
            await call(2, "ord_2")
            return await call(60)

    assert asyncio.run(main()).startswith("Not done now")
    assert rig.paid == [3, 1, 3, 60, 2]


def test_a_host_that_fails_before_the_write_says_that_nothing_ran(rig):
    server = MCPServer("shop", log_level=None)
    Guarded(server, rig.gate, user=lambda _: USER).guard("propose_refund", facts=lambda: None)(
        rig.refund
    )

    async def main():
        async with Client(server) as client:
            agent = rig.agent(McpTransport(client))
            return await arun(agent, "propose_refund", refund_args(), None, 0)

    assert asyncio.run(main()).text.startswith("Not done: nothing ran")


def test_the_signing_server_carries_a_writ_from_a_file_and_lists_only_what_that_grants(rig, url):
    file = rig.folder / "task.writ"
    file.write_text(f"{rig.writ()}\n", encoding="utf-8-sig", newline="\r\n")
    words = ["-m", "writgate.mcp", url, "--agent", "support-agent", "--audience", "shop-api"]
    words += ["--key", str(rig.folder / "agent.pem"), "--writ", str(file)]
    env = ENV | {"WRITGATE_TOKEN": TOKEN}

    async def main():
        server = StdioServerParameters(command=sys.executable, args=words, env=env)
        async with Client(server) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["propose_refund"]
            for name, args, answer in [
                ("read_order", {"order_id": "ord_1001"}, "does not grant"),
                ("propose_refund", refund_args(5, "ord_2"), "does not allow this value"),
                ("propose_refund", refund_args(6), "Done."),
            ]:
                assert answer in (await client.call_tool(name, args)).content[0].text

    asyncio.run(main())
    assert rig.paid == [6]
