// The few calls of writgate.h that a host needs. Those that wait run off the event loop.
import { promisify } from "node:util";
import koffi from "koffi";
import { parse, stringify } from "lossless-json"; // JSON.parse would take money through doubles

// koffi's own stack for async calls is small, and the library is written for a thread's.
koffi.config({ async_stack_size: 1024 * 1024 });
const lib = koffi.load(process.env.WRITGATE_LIBRARY ?? "libwritgate.so.0");

const [OK, NO, DONE] = [0, 1, 1];
const HANDLE = "void *";
const TEXT = ["const uint8_t *", "size_t"];
const OUT = koffi.out(koffi.pointer(HANDLE));

const errorMessage = lib.func("writgate_error_message", "str", [HANDLE]);
const errorFree = lib.func("writgate_error_free", "void", [HANDLE]);
const docJson = lib.func("writgate_doc_json", "str", [HANDLE, "str", HANDLE]);
const docFree = lib.func("writgate_doc_free", "void", [HANDLE]);
const requestDoc = lib.func("writgate_request_doc", HANDLE, [HANDLE]);
const requestFree = lib.func("writgate_request_free", "void", [HANDLE]);
const httpStatus = lib.func("writgate_outcome_http_status", "int32_t", [HANDLE]);

// Declares a call that ends with a new handle and an error.
function declare(name, ...parameters) {
  const call = promisify(lib.func(name, "int32_t", [...parameters, OUT, OUT]).async);
  return async (...args) => {
    const [handle, error] = [[null], [null]];
    const status = await call(...args, handle, error);
    if (status === OK || status === NO) return { ok: status === OK, handle: handle[0] };
    const message = errorMessage(error[0]);
    errorFree(error[0]);
    throw new Error(`writgate: ${message}`);
  };
}

const open = declare("writgate_gate_open", ...TEXT);
const catalog = declare("writgate_gate_policy_catalog", HANDLE, ...TEXT);
const verify = declare("writgate_gate_verify", HANDLE, ...TEXT, ...TEXT, OUT);
const decide = declare("writgate_gate_decide", HANDLE, HANDLE, ...TEXT);
const refuse = declare("writgate_gate_refuse", HANDLE, HANDLE, ...TEXT);
const complete = declare("writgate_gate_complete", HANDLE, ...TEXT, "int32_t", ...TEXT, HANDLE);

function text(data) {
  const bytes = Buffer.from(data);
  return [bytes, bytes.length];
}
const json = (value) => text(stringify(value));

// Frees a document, and gives it as an HTTP reply.
function reply({ handle }, status = httpStatus(handle)) {
  const body = docJson(handle, "", null);
  docFree(handle);
  return { status, body };
}

export class Gate {
  #handle;

  static async open(folder) {
    const gate = new Gate();
    gate.#handle = (await open(...text(folder))).handle;
    return gate;
  }

  async catalog(agent) {
    return reply(await catalog(this.#handle, ...json({ agent })), 200);
  }

  // Takes one write from its envelope to its reply. `load` gives `{facts}` or `{refusal}` for a
  // verified request. `write` runs only on `execute`, and leaves the request in doubt if it throws.
  async submit(envelope, user, { load, write }) {
    const [gate, out] = [this.#handle, [null]];
    const verified = await verify(gate, ...text(envelope), ...json(user), out);
    if (!verified.ok) return reply(verified);
    try {
      const { facts, refusal } = await load(parse(docJson(requestDoc(out[0]), "", null)));
      if (refusal) return reply(await refuse(gate, out[0], ...text(refusal)));
      const decided = await decide(gate, out[0], ...json(facts));
      const decision = reply(decided);
      if (!decided.ok) return decision;
      const { request, args } = parse(decision.body);
      const result = (await write(args, request)) ?? null;
      return reply(await complete(gate, ...text(request), DONE, ...json(result), null));
    } finally {
      requestFree(out[0]);
    }
  }
}
