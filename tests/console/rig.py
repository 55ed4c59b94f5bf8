"""A running console, and two ways to visit it: Chromium, and bare HTTP with a key in memory."""

import base64
import contextlib
import hashlib
import http.client
import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.virtual_authenticator import VirtualAuthenticatorOptions
from selenium.webdriver.support.wait import WebDriverWait

from support.shop import BUILD, POLICY, ROOT, USER, WRITGATE, order_facts
from writgate import Gate, Key, Outcome, User

CARD = """\
    card:
      title: Refund order {args.order_id}
      amount: args.amount
      currency: args.currency
"""


def with_card(policy):
    return policy.replace("    same_when:", CARD + "    same_when:")


def waiting(shop, order="ord_1001", amount=120, customer="c-1", **options):
    outcome = shop.submit(shop.sign(amount=amount, order=order, **options), customer=customer)
    assert outcome["outcome"] == "needs_approval"
    return outcome["request"]


@contextlib.contextmanager
def open_gate(shop, agent="support-agent", key=None):
    """Gives a way to ask for refunds in this process, which is quicker when there are many."""
    signer = Key(key or shop.agent_key)

    def ask(order, amount, user=USER["id"], reason="damaged"):
        claims = {"iss": agent, "sub": user, "aud": "shop-api", "policy": "shop"}
        claims |= {"capability": "propose_refund", "resource": f"orders/{order}"}
        args = {"order_id": order, "amount": amount, "currency": "EUR", "reason": reason}
        envelope = signer.sign_request({**claims, "args": args})
        request = gate.verify(envelope, User(user, USER["roles"]))
        if isinstance(request, Outcome):
            return request
        return gate.decide(request, order_facts(customer=f"of-{order}"))

    with Gate(shop.gate) as gate:
        yield ask


def many_waiting(shop, count, amount=120):
    """On the orders ord_1 and up, each of another customer."""
    with open_gate(shop) as ask:
        outcomes = [ask(f"ord_{n}", amount) for n in range(1, count + 1)]
    assert {one.outcome for one in outcomes} == {"needs_approval"}
    return [one.request for one in outcomes]


def approvers(shop, request):
    return shop.json("review", request)["approvals"]["given"]


def activate(shop, *changes, version=2):
    """Activates the shop's policy with each (old, new) text replaced."""
    text = with_card(POLICY.read_text())
    for old, new in (("version: 1", f"version: {version}"), *changes):
        assert old in text
        text = text.replace(old, new)
    file = shop.folder / f"policy-{version}.yaml"
    file.write_text(text)
    return shop.json("policy", "activate", file)


class Service:
    """A process that must end well when it is told to."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.process.communicate(timeout=30)
        assert self.process.returncode == 0


class Console(Service):
    def __init__(self, shop, *words, port=0):
        self.shop = shop
        self.process = subprocess.Popen(
            [
                WRITGATE,
                "console",
                "--gate",
                shop.gate,
                "--listen",
                f"127.0.0.1:{port}",
                "--json",
                *words,
            ],
            stdout=subprocess.PIPE,
        )
        ready = json.loads(self.process.stdout.readline())
        self.origin = ready["origin"]
        self.port = int(ready["listen"].rpartition(":")[2])

    def invite(self, name, roles, tenant=None):
        words = (
            "--roles",
            roles,
            "--origin",
            self.origin,
            *(["--tenant", tenant] if tenant else []),
        )
        return self.shop.json("key", "invite", name, *words)


class Demo(Service):
    """`examples/refund/run --console`, on any free port."""

    def __init__(self):
        self.process = subprocess.Popen(
            [ROOT / "examples/refund/run", "--console", "0"],
            env={**os.environ, "WRITGATE_BUILD": str(BUILD)},
            stdout=subprocess.PIPE,
            text=True,
        )
        said = ""
        while "Ctrl-C" not in said:
            line = self.process.stdout.readline()
            assert line, f"the demo ended after saying: {said}"
            said += line
        self.link, self.origin = re.search(r"(http://\S+)/enrol#\S+", said).group(0, 1)
        self.gate = Path(re.search("WRITGATE_DIR=(.+)", said)[1])


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Client:
    """Speaks to a console as its page does, or as a proxy in front of it would."""

    def __init__(self, console):
        self.console = console
        self.headers = {"Host": console.origin.partition("://")[2]}

    def send(self, method, path, body=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.console.port, timeout=30)
        given = {**self.headers, **dict(headers)}
        connection.request(method, path, body, {k: v for k, v in given.items() if v is not None})
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        connection.close()
        return reply

    def get(self, path, **options):
        return self.send("GET", path, **options)

    def post(self, name, options, headers=()):
        usual = {"Origin": self.console.origin, "Content-Type": "application/json"}
        return self.send("POST", f"/api/{name}", json.dumps(options), {**usual, **dict(headers)})

    def join(self, name, roles, tenant=None):
        """Enrols and signs in. Returns the Set-Cookie header."""
        key, credential = Ed25519PrivateKey.generate(), os.urandom(16)
        token = self.console.invite(name, roles, tenant)["token"]
        creation = json.loads(self.post("enrol", {"token": token}).text)["options"]
        host_hash = hashlib.sha256(creation["rp"]["id"].encode()).digest()
        info = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        cose = bytes.fromhex("a4010103272006215820") + info[-32:]
        made = host_hash + b"\x45" + bytes(21) + b"\x10" + credential + cose
        response = self._response("create", creation, made)
        self.post("enrol", {"token": token, "response": {**response, "publicKey": base64url(info)}})

        data = host_hash + b"\x05" + bytes(4)
        response = self._response("get", json.loads(self.post("sign-in", {}).text)["options"], data)
        signed = (
            data
            + hashlib.sha256(base64.urlsafe_b64decode(response["clientDataJSON"] + "==")).digest()
        )
        response |= {"id": base64url(credential), "userHandle": creation["user"]["id"]}
        response["signature"] = base64url(key.sign(signed))
        cookie = self.post("sign-in", {"response": response}).getheader("Set-Cookie")
        self.headers["Cookie"] = cookie.partition(";")[0]
        self.headers["X-CSRF-Token"] = self.get("/").text.split('data-csrf="')[1].split('"')[0]
        return cookie

    def _response(self, kind, options, data):
        client = {"type": f"webauthn.{kind}", "challenge": options["challenge"]}
        text = json.dumps({**client, "origin": self.console.origin})
        return {"clientDataJSON": base64url(text.encode()), "authenticatorData": base64url(data)}


def start_chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert browser and driver, "these tests need chromium and chromedriver on PATH"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (
        *("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"),
        *("--no-first-run", "--no-proxy-server", "--disable-quic", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--hide-scrollbars", "--allow-insecure-localhost"),
        "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Person:
    """Someone at a browser, with one device that holds passkeys."""

    def __init__(self, driver, console):
        self.driver = driver
        self.console = console
        driver.add_virtual_authenticator(
            VirtualAuthenticatorOptions(
                transport=VirtualAuthenticatorOptions.Transport.INTERNAL,
                has_resident_key=True,
                has_user_verification=True,
                is_user_verified=True,
            )
        )

    def open(self, path):
        self.driver.get(self.console.origin + path)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self):
        return self.driver.execute_script("return document.body?.innerText ?? ''")

    def sees(self, words, hurry=True):
        """Waits for a page that has loaded and shows them.

        A page looks for changes every few seconds, or on getting focus, which `hurry` gives it.
        """
        tries = itertools.count(1)

        def shown(driver):
            if hurry and next(tries) % 10 == 0:
                driver.execute_script("dispatchEvent(new Event('focus'))")
            state = driver.execute_script("return document.readyState")
            return words in self.text() and state == "complete"

        try:
            WebDriverWait(self.driver, 20, 0.03, [WebDriverException]).until(shown)
        except WebDriverException:
            raise AssertionError(f"{words!r} is not in:\n{self.text()}") from None

    def press(self, label, within="body"):
        path = f'.//*[self::button or self::a][normalize-space()="{label}"]'
        element = self.find(within).find_element(By.XPATH, path)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def sees_no(self, words):
        WebDriverWait(self.driver, 20, 0.03, [WebDriverException]).until(
            lambda _: words not in self.text()
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.run(script, selector)

    def resize(self, width, height=800):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def follow(self, link):
        """Enrols and signs in."""
        self.driver.get(link)
        self.sees("This link is for")
        self.press("Create a passkey")
        self.sees("Your passkey is ready.")
        self.press("Sign in with a passkey")
        self.sees("Sign out")

    def join(self, name="sam", roles="supervisor", tenant=None):
        self.follow(self.console.invite(name, roles, tenant)["link"])
