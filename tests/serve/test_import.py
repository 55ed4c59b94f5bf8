"""What `policy import` writes loads and serves unedited."""

import asyncio
import json
import os
import shlex

import yaml
from mcp import Client, StdioServerParameters

from python.documents import code_in
from python.rig import run, until
from serve.rig import HERE
from support.shop import BUILD, WRITGATE, writgate

LOCAL = ("--stdio", "--agent", "assistant", "--user", "me", "--roles", "user")


def with_client(words, steps, **options):
    async def connect():
        server = StdioServerParameters(command=words[0], args=words[1:], **options)
        async with Client(server) as client:
            await steps(client)

    asyncio.run(connect())


def test_the_readmes_commands_guard_mcp_server_git(tmp_path):
    (block,) = (code for code in code_in("README.md", "sh") if "policy import" in code)
    _install, importing, adding, approving = block.replace("~", str(tmp_path)).splitlines()
    git = ("git", "-C", tmp_path / "repo")
    run("git", "init", tmp_path / "repo")
    run(
        *git,
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "First",
    )
    env = os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    assert "To decide next" in run("sh", "-c", importing, env=env)

    async def steps(client):
        repo = {"repo_path": str(tmp_path / "repo")}
        assert "git_commit" in [tool.name for tool in (await client.list_tools()).tools]
        assert "First" in (await client.call_tool("git_log", repo)).content[0].text
        waiting = await client.call_tool("git_create_branch", repo | {"branch_name": "new"})
        assert "new" not in run(*git, "branch")
        run("sh", "-c", approving.replace("REQUEST", waiting.meta["writgate/request"]), env=env)
        until(lambda: "new" in run(*git, "branch"))
        again = await client.call_tool("git_create_branch", repo | {"branch_name": "new"})
        assert (again.is_error, "Created branch" in again.content[0].text) == (False, True)

    # A client starts it from another folder, and without the shell's PATH.
    words = shlex.split(adding.partition(" -- ")[2])
    with_client(words, steps, cwd="/", env={"PATH": f"{BUILD / 'bin'}:/usr/bin:/bin"})


def test_an_openapi_file(rig):
    folder = rig.folder / "api"
    made = writgate(
        "policy",
        "import",
        HERE / "openapi.yaml",
        "--out",
        folder,
        "--json",
        "--url",
        rig.shop.url + "/v1",
    )
    made = json.loads(made.stdout)
    assert made["reads"] == ["orders_list", "getOrder"]
    assert made["writes"] == [
        "post_orders",
        "deleteOrder",
        "patchOrder",
        "createRefund",
        "setLabels",
    ]
    assert list(made["skipped"]) == ["uploadInvoice"]
    assert made["to_decide"][-2].endswith("lost some checks: setLabels.")
    assert made["to_decide"][-1].endswith("post_orders, createRefund.")
    policy = yaml.safe_load((folder / "policy.yaml").read_text())["capabilities"]
    assert {policy[name]["mode"] for name in made["writes"]} == {"propose"}
    assert [name for name in policy if policy[name].get("overwrites")] == [
        "deleteOrder",
        "patchOrder",
        "setLabels",
    ]
    assert any(line.endswith("the resource: post_orders.") for line in made["to_decide"])
    assert policy["orders_list"]["description"] == "List orders. Each has an (id)."
    assert list(policy["orders_list"]["args"]["properties"]) == ["status", "limit", "ids", "tag"]
    assert (
        policy["createRefund"]["resource"] == policy["getOrder"]["resource"] == "orders/{order_id}"
    )
    assert policy["setLabels"]["resource"] == "shelves/{aisle}-/{shelf}"

    calls = {
        "orders_list": {"status": "NO", "limit": 5, "ids": "1,2", "tag": ["a", "b"]},
        "post_orders": {"lines": [{"sku": "a", "parts": [{"sku": "b"}]}], "note": None},
        "deleteOrder": {"order_id": "o 1", "if_match": '"v1"'},
        "patchOrder": {"order_id": "o2"},
        "createRefund": {"order_id": "o3", "amount": 1.5, "notify": True, "metadata": {"a": "b"}},
        "setLabels": {"aisle": 7, "shelf": "c", "body": ["x"]},
    }

    async def steps(client):
        assert (await client.call_tool("createRefund", {"order_id": "o", "amount": 0})).is_error
        assert (await client.call_tool("post_orders", {"lines": [], "id": "mine"})).is_error
        for tool, args in calls.items():
            result = await client.call_tool(tool, args)
            if tool in made["writes"]:
                key = ("--gate", folder / "gate", "--key", folder / "approver.pem")
                writgate("approve", result.meta["writgate/request"], *key)
                result = await client.call_tool(tool, args)
            assert result.meta["writgate/state"] == "done"

    with_client([str(WRITGATE), "serve", str(folder / "serve.yaml"), *LOCAL], steps)
    assert [(call.method, call.target, call.body) for call in rig.shop.calls] == [
        ("GET", "/v1/orders?ids=1%2C2&limit=5&status=NO&tag=a&tag=b", b""),
        ("POST", "/v1/orders", b'{"lines":[{"parts":[{"sku":"b"}],"sku":"a"}],"note":null}'),
        ("DELETE", "/v1/orders/o%201", b""),
        ("PATCH", "/v1/orders/o2", b"{}"),
        ("POST", "/v1/orders/o3/refunds?notify=true", b"amount=1.5&metadata%5Ba%5D=b"),
        ("PUT", "/v1/shelves/7-c/labels", b'["x"]'),
    ]
    assert rig.shop.calls[2].headers["If-Match"] == '"v1"'
    assert rig.shop.calls[3].headers.get_all("Content-Type") == ["application/merge-patch+json"]


def test_files_as_tools_save_them_give_the_same_policy(tmp_path):
    from typing import Literal

    from fastapi import FastAPI
    from pydantic import BaseModel

    class Refund(BaseModel):
        amount: float
        kind: Literal["full", "part"] | None = None

    app = FastAPI(servers=[{"url": "https://shop.example"}])

    @app.post("/orders/{order_id}/refunds", summary="Refund 💶")
    def refund(order_id: int, body: Refund): ...

    texts = {
        "a.json": json.dumps(app.openapi(), sort_keys=True),
        "b.JSON": "\ufeff"
        + json.dumps(app.openapi(), indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        "c.yml": "\ufeff\r\n" + yaml.safe_dump(app.openapi()).replace("\n", "\r\n"),
    }
    policies = []
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        writgate("policy", "import", tmp_path / name, "--out", tmp_path / name[0], "--name", "shop")
        writgate("serve", tmp_path / name[0] / "serve.yaml", "--check")
        policies.append(yaml.safe_load((tmp_path / name[0] / "policy.yaml").read_text()))
    assert policies[0] == policies[1] == policies[2]
    (capability,) = policies[0]["capabilities"].values()
    assert (capability["description"], capability["args"]["required"]) == (
        "Refund 💶",
        ["order_id", "amount"],
    )


def test_the_filesystem_servers_tools_all_load(tmp_path, node):
    program = node / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    made = writgate(
        "policy", "import", "--json", "--out", "files", "--", "node", program, ".", cwd=tmp_path
    )
    made = json.loads(made.stdout)
    assert {"write_file", "edit_file", "move_file"} <= set(made["writes"])
    assert ("read_text_file" in made["reads"], made["skipped"]) == (True, {})
    assert "lost some checks" not in str(made["to_decide"])


def test_a_wrong_import_is_explained_and_leaves_nothing(tmp_path):
    (tmp_path / "other.yaml").write_text("a: 1\n")
    (tmp_path / "broken.json").write_text('{"openapi": "3.1.0",\n "paths": {]')
    api, out = HERE / "openapi.yaml", ("--out", tmp_path / "new")
    for words, cause in [
        ((api, "--out", tmp_path), "is there already"),
        ((api, *out, "--only", "getOrder,createRefnd"), 'did you mean "createRefund"?'),
        ((api, *out, "--only", "upload*"), "not JSON or a URL-encoded form"),
        ((api, *out, "--url", "http://shop.example"), "use https"),
        ((api, *out, "--token-env", "NOT_SET_AT_ALL"), "is not set"),
        ((api, *out, "--agent", "no good"), "no good"),
        ((tmp_path / "other.yaml", *out), "other.yaml:1:1: an OpenAPI file has"),
        ((tmp_path / "broken.json", *out), "broken.json:2:"),
        ((*out, "--", "no-such-program"), "there is no program"),
        ((*out, "--", "true"), "did not list its tools"),
    ]:
        assert cause in writgate("policy", "import", *words, status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.json", "other.yaml"]
    (tmp_path / "new").mkdir()
    writgate("policy", "import", api, "--out", ".", "--only", "*Order", cwd=tmp_path / "new")
    settings = yaml.safe_load((tmp_path / "new/serve.yaml").read_text())
    assert list(settings["routes"]) == ["getOrder", "deleteOrder", "patchOrder"]
    assert settings["upstreams"] == {"new": {"url": "https://eu.shop.example/v1"}}
