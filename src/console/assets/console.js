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
  NotSupportedError: "This device cannot make such a passkey. Use a phone or a security key.",
  InvalidStateError:
    "This device already has your passkey. Sign in with it, or ask the operator to retire it first.",
};

const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

function showProblem(near, error) {
  one(".problem", near.closest(".card, #selection") ?? document).textContent =
    browserProblems[error.name] ?? sentence(error.message);
}

const add = (parent, tag, properties) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));

// For the next page that this tab loads.
const leave = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));

function take(name) {
  const value = JSON.parse(sessionStorage.getItem(name));
  sessionStorage.removeItem(name);
  return value;
}

// News is {notices: [{tone, text}], title?, decided?: [{request, label}]}.
function showNews() {
  const news = take("news");
  if (!news) return;
  for (const { tone, text } of news.notices) {
    add(one("#news"), "p", { className: `notice ${tone}`, textContent: text });
  }
  if (news.decided?.length > 0) {
    const card = add(one("#news"), "section", { className: "card decided" });
    add(card, "h2", { textContent: news.title });
    const list = add(card, "ul", { className: "brief" });
    for (const { request, label } of news.decided) {
      const href = `/requests/${request}`;
      one(`.decided [href="${href}"]`)?.parentElement.remove();
      const row = add(list, "li");
      add(row, "a", { href, textContent: label });
      add(row, "span", { className: "badge" });
    }
  }
  one("#news").focus();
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

// ---- Keeping up ----

async function showProgress() {
  const rows = all(".decided li").filter((row) => !one(".good, .bad", row));
  if (rows.length === 0) return;
  const names = rows.map((row) => one("a", row).pathname.split("/").pop());
  const { requests } = await call("progress", { requests: names });
  requests.forEach(({ tone, words }, i) => {
    const badge = one(".badge", rows[i]);
    badge.className = `badge ${tone}`;
    if (badge.textContent !== words) badge.textContent = words;
  });
}

// Nothing moves under someone who may be about to decide, or who has opened or typed something.
async function checkVersion() {
  const { version } = one("main").dataset;
  if (!version || !one("#changed button").hidden) return;
  const reply = await fetch(location.href, { method: "HEAD" });
  if (reply.status >= 500 || reply.headers.get("X-Version") === version || busy) return;
  const inUse = one("[value=approve]:not(#selection *), details[open], .note:not(:placeholder-shown)");
  if (inUse) one("#changed button").hidden = false;
  else location.reload();
}

async function keepUp() {
  const pause = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));
  for (let round = 1; ; round++) {
    await showProgress().catch(() => {}); // the next round tries again
    await pause(2);
    if (round % (document.hidden ? 15 : 2) === 0) await checkVersion().catch(() => {});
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

  const labelled = requests.map((result, i) => ({ ...result, label: cards[i].dataset.label }));
  const decided = labelled.filter(({ error }) => !error);
  const notices = labelled
    .filter(({ error }) => error)
    .map(({ error, request, label }) => ({
      tone: "bad",
      text: `Not counted: ${label}. ${sentence(error.replaceAll(request, "this request"))}`,
    }));
  const verb = decision === "approve" ? "approved" : "declined";
  const title = `You ${verb} ${decided.length} request${decided.length === 1 ? "" : "s"}`;
  leave("news", { notices, title, decided });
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
    const { rawId, response } = await navigator.credentials.create(forBrowser(options));
    await call("enrol", {
      token,
      response: {
        clientDataJSON: encode(response.clientDataJSON),
        authenticatorData: encode(response.getAuthenticatorData()),
        publicKey: encode(response.getPublicKey()),
      },
    });
    leave("news", { notices: [{ tone: "good", text: "Your passkey is ready." }] });
    leave("newPasskey", { id: encode(rawId), type: "public-key" });
    location.replace("/");
  },
  async signIn() {
    const { options } = await call("sign-in");
    // Just after enrolling, the person need not pick theirs from among older passkeys.
    options.allowCredentials = [take("newPasskey") ?? []].flat();
    await call("sign-in", { response: await sign(options) });
    location.reload();
  },
  async signOut() {
    await call("sign-out").catch(() => {}); // the next page shows whether the session has ended
    location.assign("/");
  },
  refresh: async () => location.reload(),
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
keepUp();
addEventListener("focus", () => checkVersion().catch(() => {}));
setInterval(showRelativeTimes, 30000);
