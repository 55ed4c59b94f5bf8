// Carries bytes between the gate and the browser's passkeys. The gate makes every check.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector, root = document) => root.querySelector(selector);

const decode = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const encode = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

async function call(name, options = {}) {
  const reply = await fetch(`/api/${name}`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "X-CSRF-Token": one("[data-csrf]")?.dataset.csrf ?? "",
    },
    body: JSON.stringify(options),
  });
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(answer.error ?? `the console answered ${reply.status}`);
  return answer;
}

function forBrowser(options) {
  const publicKey = structuredClone(options);
  publicKey.challenge = decode(publicKey.challenge);
  const { user, allowCredentials, excludeCredentials } = publicKey;
  for (const item of [user ?? [], allowCredentials ?? [], excludeCredentials ?? []].flat()) {
    item.id = decode(item.id);
  }
  return { publicKey };
}

async function sign(options) {
  const { rawId, response } = await navigator.credentials.get(forBrowser(options));
  return {
    id: encode(rawId),
    clientDataJSON: encode(response.clientDataJSON),
    authenticatorData: encode(response.authenticatorData),
    signature: encode(response.signature),
    userHandle: encode(response.userHandle ?? []),
  };
}

// ---- Telling the person ----

const browserProblems = {
  NotAllowedError: "The passkey was not used, so nothing has changed. Try again.",
  InvalidStateError:
    "This device already has your passkey. Sign in with it, or ask the operator to retire it first.",
};

const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

function showProblem(near, error) {
  one(".problem", near.closest(".card, #selection") ?? document).textContent =
    browserProblems[error.name] ?? sentence(error.message);
}

// For the next page that this tab loads: a list of {tone, text, request?}.
const leaveNews = (items) => sessionStorage.setItem("news", JSON.stringify(items));

function showNews() {
  const items = JSON.parse(sessionStorage.getItem("news") ?? "[]");
  sessionStorage.removeItem("news");
  for (const { tone, text, request } of items) {
    const line = one("#news").appendChild(document.createElement("p"));
    line.className = `notice ${tone}`;
    line.append(text, " ");
    if (!request || location.pathname !== "/") continue;
    const link = line.appendChild(document.createElement("a"));
    link.href = `/requests/${encodeURIComponent(request)}`;
    link.textContent = "See its timeline";
  }
  if (items.length > 0) one("#news").focus();
}

function showRelativeTimes() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const time of all(".relative time")) {
    const minutes = (Date.parse(time.dateTime) - Date.now()) / 60000;
    const span = Math.abs(minutes);
    const [size, unit] = span < 60 ? [1, "minute"] : span < 2880 ? [60, "hour"] : [1440, "day"];
    time.title ||= time.textContent;
    time.textContent = span < 1 ? "just now" : words.format(Math.round(minutes / size), unit);
  }
}

// ---- Voting ----

const selectedCards = () => all(".select:checked").map((box) => box.closest(".request"));

function showSelection() {
  const count = selectedCards().length;
  one("#selection").hidden = count === 0;
  one("#selected").textContent = `${count} selected`;
  one("#select-all").hidden = all(".select").length < 2;
  one("#select-all input").checked = count === all(".select").length;
}

async function vote(cards, decision, sharedNote = "") {
  const votes = cards.map((card) => ({
    terms: JSON.parse(one(".vote", card).dataset.terms),
    decision,
    note: one(".note", card).value.trim() || sharedNote.trim(),
  }));
  const { statements, options } = await call("ballot", { votes });
  const { requests } = await call("vote", { statements, response: await sign(options) });

  const counted = requests.filter(({ error }) => !error);
  const verb = decision === "approve" ? "Approved" : "Declined";
  const news = requests
    .filter(({ error }) => error)
    .map(({ error, request }) => ({ tone: "bad", text: `Not counted: ${error}.`, request }));
  if (counted.length === 1) news.push({ tone: "good", text: `${verb}.`, ...counted[0] });
  if (counted.length > 1) news.push({ tone: "good", text: `${verb} ${counted.length} requests.` });
  leaveNews(news);
  history.scrollRestoration = "manual";
  location.reload();
}

// ---- Enrolling and signing in ----

const token = location.hash.slice(1);

async function showInvitation() {
  const { name, roles } = await call("enrol", { token });
  one("#invited-name").textContent = name;
  one("#invited-roles").textContent = new Intl.ListFormat("en").format(roles);
  one("#invitation").hidden = false;
  one("#invitation button").focus();
}

const actions = {
  async enrol() {
    const { options } = await call("enrol", { token });
    const { response } = await navigator.credentials.create(forBrowser(options));
    await call("enrol", {
      token,
      response: {
        clientDataJSON: encode(response.clientDataJSON),
        authenticatorData: encode(response.getAuthenticatorData()),
        publicKey: encode(response.getPublicKey()),
      },
    });
    leaveNews([{ tone: "good", text: "Your passkey is ready." }]);
    location.replace("/");
  },
  async signIn() {
    const { options } = await call("sign-in");
    await call("sign-in", { response: await sign(options) });
    location.reload();
  },
  async signOut() {
    await call("sign-out").catch(() => {}); // the next page shows whether the session has ended
    location.assign("/");
  },
  voteOne: (button) => vote([button.closest(".request")], button.value),
  voteSelected: (button) => vote(selectedCards(), button.value, one("#selection .note").value),
};

let busy = false;

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button || busy) return;
  busy = true;
  button.ariaBusy = "true";
  for (const problem of all(".problem")) problem.textContent = "";
  await actions[button.dataset.action](button).catch((error) => showProblem(button, error));
  button.ariaBusy = "false";
  busy = false;
});

if (one("#selection")) {
  document.addEventListener("change", ({ target }) => {
    if (target.matches("#select-all input")) {
      for (const box of all(".select")) box.checked = target.checked;
    }
    showSelection();
  });
  // A browser restores ticks by position after a reload, when other requests stand there.
  addEventListener("pageshow", () => {
    for (const box of all(".select")) box.checked = false;
    showSelection();
  });
}

if (one("#invitation")) {
  addEventListener("hashchange", () => location.reload());
  showInvitation().catch((error) => showProblem(one("#invitation"), error));
}
showNews();
showRelativeTimes();
setInterval(showRelativeTimes, 30000);
