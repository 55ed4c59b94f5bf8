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

const csrf = one("[data-csrf]")?.dataset.csrf;

// An error that `isRefusal` is the console's answer. After any other, the call may have taken effect.
async function call(name, options = {}) {
  const reply = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRF-Token": csrf ?? "" },
    body: JSON.stringify(options),
    signal: AbortSignal.timeout(30000),
  }).catch(() => null);
  if (reply?.status === 401 && csrf) endSession();
  const answer = await reply?.json().catch(() => null);
  if (reply?.ok && answer) return answer;
  const message = answer?.error ?? "The console did not answer. Check your connection and try again.";
  throw Object.assign(new Error(message), { isRefusal: Boolean(answer) && reply.status < 500 });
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

// What this tab keeps from one page to the next. A session never sees another's.
const keep = (name, value) => sessionStorage.setItem(name, JSON.stringify({ csrf, value }));

function kept(name) {
  const stored = JSON.parse(sessionStorage.getItem(name));
  if (stored?.csrf === csrf) return stored?.value;
  sessionStorage.removeItem(name);
}

function take(name) {
  const value = kept(name);
  sessionStorage.removeItem(name);
  return value;
}

function endSession() {
  sessionStorage.clear();
  const notice = { tone: "wait", text: "Your session has ended." };
  sessionStorage.setItem("notice", JSON.stringify({ value: notice }));
  document.body.replaceChildren();
  location.reload();
}

const addNotice = (parent, { tone, text }) =>
  add(parent, "p", { className: `notice ${tone}`, textContent: text });

// The last vote: {path, decision, results: [{request, label, since, fate, error?}]}. A fate is
// counted, repeat, refused, lost, or unknown while the gate has not said. It stays until dismissed.
let news = kept("news");
const newsIsHere = () =>
  news && (news.path === location.pathname || news.results.some(({ fate }) => fate === "unknown"));

function fateInWords({ request, label, fate, error }, verb) {
  return {
    repeat: { tone: "info", text: `You had already ${verb} ${label}, so this vote added nothing.` },
    unknown: { tone: "wait", text: `Finding out whether your vote on ${label} was counted…` },
    lost: { tone: "bad", text: `Not counted: ${label}. Your vote did not arrive. Vote again.` },
    refused: error && {
      tone: "bad",
      text: `Not counted: ${label}. ${sentence(error.replaceAll(request, "this request"))}`,
    },
  }[fate];
}

function showNews() {
  const area = one("#news");
  area.replaceChildren();
  if (!newsIsHere()) return;
  const verb = news.decision === "approve" ? "approved" : "declined";
  for (const result of news.results) {
    if (result.fate !== "counted") addNotice(area, fateInWords(result, verb));
  }
  const counted = news.results.filter(({ fate }) => fate === "counted");
  if (counted.length > 0) {
    const card = add(area, "section", { className: "card decided" });
    const title = `You ${verb} ${counted.length} request${counted.length === 1 ? "" : "s"}`;
    add(card, "h2", { textContent: title });
    // A long list is folded under a count of each state.
    const holder = counted.length > 5 ? add(card, "details") : card;
    if (holder !== card) add(holder, "summary", { textContent: "Each request" });
    const list = add(holder, "ul", { className: "brief" });
    for (const { request, label } of counted) {
      const row = add(list, "li");
      row.dataset.request = request;
      add(row, "a", { href: `/requests/${request}`, textContent: label });
      add(row, "small");
      add(row, "span", { className: "badge" });
    }
  }
  add(area, "button", { className: "quiet", textContent: "Dismiss" }).dataset.action = "dismiss";
}

function showRelativeTimes() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const time of all(".relative time")) {
    const minutes = (Date.parse(time.dateTime) - Date.now()) / 60000;
    const span = Math.abs(minutes);
    const [size, unit] = span < 60 ? [1, "minute"] : span < 2880 ? [60, "hour"] : [1440, "day"];
    time.title ||= time.textContent;
    const near = minutes > 0 && time.closest(".deadline") ? "in under a minute" : "just now";
    time.textContent = span < 1 ? near : words.format(Math.round(minutes / size), unit);
  }
}

// ---- Keeping up ----

// A vote whose reply was lost may have been counted. So may an earlier one like a vote that is refused.
async function findOutFates() {
  const unknown = news?.results.filter(({ fate }) => fate === "unknown") ?? [];
  if (unknown.length === 0) return;
  const { requests } = await call("progress", { requests: unknown });
  unknown.forEach((result, i) => {
    const [found, missing] = result.error ? ["repeat", "refused"] : ["counted", "lost"];
    result.fate = requests[i].voted === news.decision ? found : missing;
  });
  keep("news", Object.assign(news, { path: location.pathname }));
  showNews();
}

function showTally() {
  const summary = one(".decided summary");
  if (!summary) return;
  const counts = new Map();
  for (const { textContent: state } of all(".decided .badge")) counts.set(state, (counts.get(state) ?? 0) + 1);
  const tally = [...counts].map(([state, count]) => `${count} ${state.toLowerCase()}`).join("; ");
  if (summary.textContent !== tally) summary.textContent = tally;
}

async function showProgress() {
  await findOutFates();
  const rows = all(".decided li").filter((row) => !one(".good, .bad", row));
  if (rows.length === 0) return;
  const { requests } = await call("progress", { requests: rows.map(({ dataset }) => ({ ...dataset })) });
  requests.forEach(({ tone, words, detail }, i) => {
    const [badge, small] = [one(".badge", rows[i]), one("small", rows[i])];
    badge.className = `badge ${tone}`;
    if (badge.textContent !== words) badge.textContent = words;
    if (small.textContent !== detail) small.textContent = detail;
  });
  showTally();
}

// Nothing moves under someone who may be about to decide, or who has opened or typed something.
async function checkVersion() {
  const { version, watch } = one("main").dataset;
  if (!version) return;
  const isOffered = !one("#changed button").hidden;
  const reply = await fetch(watch || (isOffered ? "/pulse" : location.href), { method: "HEAD" });
  if (reply.status === 401) return endSession();
  const latest = reply.headers.get("X-Version");
  if (!latest || latest === version || busy) return;
  // A version ends with that of the notices. News of a damaged log or a pause does not wait.
  const sameNotices = latest.split(".")[1] === version.split(".")[1];
  if (sameNotices && isOffered) return;
  const inUse = one(".select, [value=approve]:not(#selection *), details[open], input:focus");
  if (sameNotices && inUse) one("#changed button").hidden = false;
  else location.reload();
}

const pause = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

async function keepUp() {
  for (let round = 1; ; round++) {
    await showProgress().catch(() => {}); // the next round tries again
    await pause(2);
    if (round % (document.hidden ? 15 : 2) === 0) await checkVersion().catch(() => {});
  }
}

// ---- Voting ----

// Ticks and notes outlast paging and refreshing: {REQUEST: {terms, label, note, isSelected}}.
const drafts = kept("drafts") ?? {};
const selected = () => Object.values(drafts).filter(({ isSelected }) => isSelected);
const votingCards = () => all(".request:has(.vote)");

const draftOf = (card) => ({
  terms: one(".vote", card).dataset.terms,
  label: card.dataset.label,
  note: one(".note", card).value,
  isSelected: Boolean(one(".select", card)?.checked),
});

function keepDrafts() {
  for (const card of votingCards()) {
    const draft = draftOf(card);
    // A request's own page has no tick box.
    if (!one("#selection")) draft.isSelected = drafts[card.id]?.isSelected;
    if (draft.isSelected || draft.note) drafts[card.id] = draft;
    else delete drafts[card.id];
  }
  keep("drafts", drafts);
  if (one("#selection")) keep("sharedNote", one("#selection .note").value);
}

// A tick is for the terms that were shown, so it does not pass to a request that has changed.
function restoreDrafts() {
  for (const card of votingCards()) {
    const draft = drafts[card.id];
    if (draft && draft.terms !== one(".vote", card).dataset.terms) draft.isSelected = false;
    one(".note", card).value = draft?.note ?? "";
    for (const box of all(".select", card)) box.checked = Boolean(draft?.isSelected);
  }
  if (one("#selection")) one("#selection .note").value = kept("sharedNote") ?? "";
}

let selectionRound = 0;

async function showSelection() {
  const chosen = selected();
  const round = ++selectionRound;
  one("#selection").hidden = chosen.length === 0;
  one("#selected").textContent = `${chosen.length} selected`;
  one("#select-all").hidden = all(".select").length < 2;
  one("#select-all input").checked = all(".select:not(:checked)").length === 0;
  one("#selection .problem").textContent = "";
  if (chosen.length === 0) {
    // Its note must not pass to the next selection.
    one("#selection .note").value = "";
    return keep("sharedNote", "");
  }
  const terms = chosen.map((draft) => JSON.parse(draft.terms));
  const { sum, warnings, stale } = await call("selection", { terms });
  if (round !== selectionRound) return;
  if (sum) one("#selected").textContent += `, ${sum} in all`;
  one("#selection-warnings").replaceChildren();
  for (const text of warnings) addNotice(one("#selection-warnings"), { tone: "wait", text });
  // One that is on this page stays ticked, and its vote will say what became of it.
  const gone = stale.filter((request) => !document.getElementById(request));
  if (gone.length === 0) return;
  for (const request of gone) delete drafts[request];
  keep("drafts", drafts);
  await showSelection();
}

const updateSelection = () => showSelection().catch((error) => showProblem(one("#selected"), error));

async function vote(chosen, decision, sharedNote = "") {
  const votes = chosen.map(({ terms, note }) => ({
    terms: JSON.parse(terms),
    decision,
    note: note.trim() || sharedNote.trim(),
  }));
  const { statements, options } = await call("ballot", { votes });
  const response = await sign(options);

  const results = votes.map(({ terms }, i) => ({
    request: terms.request,
    since: terms.record,
    label: chosen[i].label,
    fate: "unknown",
  }));
  // It is kept before the vote is sent, in case the page is closed or reloaded meanwhile.
  const tell = () => keep("news", { path: location.pathname, decision, results });
  tell();
  try {
    const { requests } = await call("vote", { statements, response });
    requests.forEach(({ request, error, repeat }, i) => {
      Object.assign(results[i], error ? { error } : { fate: repeat ? "repeat" : "counted" });
      if (!error) delete drafts[request];
    });
  } catch (error) {
    if (error.isRefusal) {
      sessionStorage.removeItem("news");
      throw error;
    }
    // The browser could not load the page again either, so wait until the console answers.
    news = kept("news");
    showNews();
    one("#news").focus();
    do await pause(2);
    while (await findOutFates().then(() => false, () => true));
    return location.reload();
  }
  tell();
  keep("drafts", drafts);
  if (sharedNote) keep("sharedNote", "");
  history.scrollRestoration = "manual";
  location.reload();
}

// Resolves a doubt, or cancels. The page then shows the request as it is.
async function end(form, decision) {
  const votes = [{ terms: JSON.parse(form.dataset.terms), decision, note: one(".note", form).value.trim() }];
  const { statements, options } = await call("ballot", { votes });
  const response = await sign(options);
  const { requests } = await call("vote", { statements, response }).catch((error) => {
    if (error.isRefusal) throw error;
    throw new Error("The reply was lost. Refresh this page to see whether your answer was recorded.");
  });
  const [{ request, error }] = requests;
  if (error) {
    const results = [{ request, label: one(".request").dataset.label, fate: "refused", error }];
    keep("news", { path: location.pathname, decision, results });
  }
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
    keep("notice", { tone: "good", text: "Your passkey is ready." });
    keep("newPasskey", { id: encode(rawId), type: "public-key" });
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
    sessionStorage.clear();
    location.assign("/");
  },
  refresh: async () => location.reload(),
  async dismiss() {
    sessionStorage.removeItem("news");
    news = null;
    showNews();
  },
  async clearSelection() {
    for (const draft of selected()) draft.isSelected = false;
    for (const box of all(".select")) box.checked = false;
    keepDrafts();
    await showSelection();
  },
  end: (button) => end(button.closest(".vote"), button.value),
  voteOne: (button) => vote([draftOf(button.closest(".request"))], button.value),
  voteSelected: (button) => vote(selected(), button.value, one("#selection .note").value),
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

document.addEventListener("input", ({ target }) => {
  if (target.matches("#select-all input")) {
    for (const box of all(".select")) box.checked = target.checked;
  }
  keepDrafts();
  if (target.type === "checkbox") updateSelection();
});
// A browser restores ticks by position after a reload, when other requests stand there.
addEventListener("pageshow", () => {
  restoreDrafts();
  if (one("#selection")) updateSelection();
});

if (one("#invitation")) {
  addEventListener("hashchange", () => location.reload());
  showInvitation().catch((error) => showProblem(one("#invitation"), error));
}
showNews();
const notice = take("notice");
if (notice) addNotice(one("#news"), notice);
if (one("#news").hasChildNodes()) one("#news").focus();
showRelativeTimes();
keepUp();
addEventListener("focus", () => checkVersion().catch(() => {}));
setInterval(showRelativeTimes, 30000);
