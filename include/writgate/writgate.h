/* Writgate: a gate between AI agents and the APIs that they write to.
 *
 * Conventions
 *
 * Statuses.  A call that can fail returns a writgate_status. WRITGATE_OK is yes. WRITGATE_NO is an
 *   answer other than yes, which the call's document explains. Any other status is a malfunction or
 *   a wrong call: it permits nothing, and the same request is safe to send again. The last
 *   parameter then gets an error, unless it is NULL. The numbers never change.
 * Input.  Text is UTF-8, passed as a pointer and a size, and never kept after the call. Structured
 *   input is JSON of at most 8 MiB and 64 levels. `options` is a JSON object, and may be empty; an
 *   unknown member is an error. Below, a member marked ? is optional.
 * Output.  Each output is set on every call: to a handle that the caller owns, or to NULL. Each
 *   _free and _close takes NULL. A getter lends a string that ends with a NUL, and stores its size
 *   if asked to.
 * Threads.  A gate or a key can be used by any number of threads at once. Any other handle is for
 *   one thread at a time. Close a handle only when no call is using it.
 * fork.  Every handle works in both processes after a fork. fork() waits for calls in other
 *   threads to return.
 * Nothing throws, aborts or prints, and nothing needs initialising. The exception is RE2, which may
 *   print or end the process if an allocation fails inside it.
 *
 * A write is writgate_gate_verify, then writgate_gate_decide, then writgate_gate_complete.
 */
#ifndef WRITGATE_WRITGATE_H
#define WRITGATE_WRITGATE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define WRITGATE_API __attribute__((visibility("default")))
#define WRITGATE_CHECKED __attribute__((visibility("default"), warn_unused_result))
#else
#define WRITGATE_API
#define WRITGATE_CHECKED
#endif

/* Passes a C string as a pointer and a size. It evaluates its argument twice. */
#define WRITGATE_STR(string) (string), strlen(string)

typedef int32_t writgate_status;
#define WRITGATE_OK 0
#define WRITGATE_NO 1
#define WRITGATE_INVALID 2   /* the caller's input is wrong */
#define WRITGATE_POLICY 3    /* a policy does not load, or none is active */
#define WRITGATE_NOT_FOUND 4 /* no such gate, key, request or file */
#define WRITGATE_REFUSED 5   /* well formed, and not allowed in the present state */
#define WRITGATE_KEY 6       /* a key or its HSM cannot be used */
#define WRITGATE_STORE 7     /* the store or the file system failed */
#define WRITGATE_SANDBOX 8   /* code cannot be confined on this machine */
#define WRITGATE_MEMORY 9
#define WRITGATE_INTERNAL 10

typedef struct writgate_error writgate_error;
typedef struct writgate_doc writgate_doc;
typedef struct writgate_key writgate_key;
typedef struct writgate_gate writgate_gate;
typedef struct writgate_request writgate_request;

/* Such as "0.2.0". */
WRITGATE_API const char* writgate_version(void);

/* ---- Errors ---- */

/* For a person, and free of secrets. It lasts as long as the error. */
WRITGATE_API const char* writgate_error_message(const writgate_error* error);
WRITGATE_API void writgate_error_free(writgate_error* error);

/* ---- Documents ----
 * A document is a JSON value with exact numbers. Every answer is one, and a host with no JSON
 * library can build its input as one. `path` is a C string that holds a JSON Pointer (RFC 6901),
 * such as "/args/amount", or "" for the whole. A getter returns NULL when nothing is there. What it
 * lends lasts until the document is changed or freed. */

/* Empty input makes an empty object. */
WRITGATE_CHECKED writgate_status writgate_doc_parse(const char* json, size_t json_size,
                                                    writgate_doc** doc, writgate_error** error);
WRITGATE_API void writgate_doc_free(writgate_doc* doc);

/* The value as canonical JSON. */
WRITGATE_API const char* writgate_doc_json(const writgate_doc* doc, const char* path, size_t* size);
/* A string's content, which may itself hold a NUL, or any other value as JSON. */
WRITGATE_API const char* writgate_doc_text(const writgate_doc* doc, const char* path, size_t* size);
/* As writgate_doc_json, with control and invisible characters escaped: safe to show a person. */
WRITGATE_API const char* writgate_doc_inert(const writgate_doc* doc, const char* path,
                                            size_t* size);
/* How many items or members there are, and the name of an object's member. */
WRITGATE_API size_t writgate_doc_count(const writgate_doc* doc, const char* path);
WRITGATE_API const char* writgate_doc_name(const writgate_doc* doc, const char* path, size_t index,
                                           size_t* size);

/* Set a string, or any JSON value. Missing parents are made, and the step "-" adds to an array. */
WRITGATE_CHECKED writgate_status writgate_doc_set_text(writgate_doc* doc, const char* path,
                                                       const char* text, size_t text_size,
                                                       writgate_error** error);
WRITGATE_CHECKED writgate_status writgate_doc_set_json(writgate_doc* doc, const char* path,
                                                       const char* json, size_t json_size,
                                                       writgate_error** error);

/* ---- Private keys ----
 * `location` is the path of a PEM file, or an RFC 7512 "pkcs11:" URI. */

/* Options: {"alg"?: "ES256" (the default) or "Ed25519"}. It never overwrites a key. */
WRITGATE_CHECKED writgate_status writgate_key_generate(const char* location, size_t location_size,
                                                       const char* options, size_t options_size,
                                                       writgate_key** key, writgate_error** error);
WRITGATE_CHECKED writgate_status writgate_key_open(const char* location, size_t location_size,
                                                   writgate_key** key, writgate_error** error);
WRITGATE_API void writgate_key_close(writgate_key* key);

/* The public key as a JWK, with its "kid". */
WRITGATE_CHECKED writgate_status writgate_key_public(const writgate_key* key, writgate_doc** jwk,
                                                     writgate_error** error);

/* An agent signs a request. `claims` is {"iss", "sub"?, "aud", "policy", "capability", "resource",
 * "args", "writ"?, "context"?, "jti"?, "iat"?, "exp"?}; by default the id is random and the
 * envelope lasts 60 s. Gives {"envelope"}. */
WRITGATE_CHECKED writgate_status writgate_key_sign_request(const writgate_key* key,
                                                           const char* claims, size_t claims_size,
                                                           writgate_doc** signed_request,
                                                           writgate_error** error);

/* An approver signs a yes or no. Options: {"terms": from writgate_gate_review, "decision":
 * "approve" or "decline", "note"?}, and from an approval service {"approver", "roles"} as well.
 * Gives {"vote"}, which is the options of writgate_gate_vote. */
WRITGATE_CHECKED writgate_status writgate_key_sign_vote(const writgate_key* key,
                                                        const char* options, size_t options_size,
                                                        writgate_doc** vote,
                                                        writgate_error** error);

/* An agent takes back a request of its own. Options: {"request"}. Gives {"cancellation"}, which is
 * the options of writgate_gate_cancel for the next five minutes. */
WRITGATE_CHECKED writgate_status writgate_key_sign_cancellation(const writgate_key* key,
                                                                const char* options,
                                                                size_t options_size,
                                                                writgate_doc** cancellation,
                                                                writgate_error** error);

/* Needs no gate. Options: {"receipt", "key": the executor's public key, as a JWK or the text of a
 * key file, "result"?}. Gives {"ok": true, "claims"}, or WRITGATE_NO and {"ok": false, "problem"}.
 */
WRITGATE_CHECKED writgate_status writgate_receipt_verify(const char* options, size_t options_size,
                                                         writgate_doc** report,
                                                         writgate_error** error);

/* ---- Writs, with no gate ----
 * A writ is a signed grant for one task (docs/writs.md). Each of these gives {"writ": its text,
 * "id", "audience", "agent", "user"?, "tenant"?, "words"?, "expires", "capabilities": those that
 * every link grants, "links": [{"id", "key", "to"?, "issued", "expires", "grant"}]}. */

/* An issuer signs one. Options: {"audience", "agent", "user"?, "tenant"?, "words"?, "grant",
 * "expires"?: "10m", "id"?}. */
WRITGATE_CHECKED writgate_status writgate_key_issue_writ(const writgate_key* key,
                                                         const char* options, size_t options_size,
                                                         writgate_doc** writ,
                                                         writgate_error** error);
/* Its holder hands a part of it on. Options: {"writ", "to": a JWK or the text of a public key file,
 * "grant", "expires"?, "id"?}. A grant that asks for more is WRITGATE_REFUSED. */
WRITGATE_CHECKED writgate_status writgate_key_narrow_writ(const writgate_key* key,
                                                          const char* options, size_t options_size,
                                                          writgate_doc** writ,
                                                          writgate_error** error);
/* Options: {"writ"}. It checks no signature. */
WRITGATE_CHECKED writgate_status writgate_writ_read(const char* options, size_t options_size,
                                                    writgate_doc** writ, writgate_error** error);

/* ---- Policies, with no gate ----
 * `text` is a policy file's content, and the option "file" is its name for messages. */

/* Options: {"file"?, "strict"?}. Gives {"ok", "policy", "digest", "warnings", "capabilities":
 * [{"name", "effect", "mode", "checks": [{"check", "ok", "detail"}], "daily_exposure": [{"of",
 * "most", "by"}]}]}, where "most" is null if nothing bounds it. WRITGATE_NO for a warning under
 * "strict", and with {"ok": false, "errors"} for a policy that does not load. */
WRITGATE_CHECKED writgate_status writgate_policy_check(const char* text, size_t text_size,
                                                       const char* options, size_t options_size,
                                                       writgate_doc** report,
                                                       writgate_error** error);

/* Whether the policy `after` allows anything that `before` does not. It loads Z3 (libz3.so.4).
 * Options: {"old"?, "new"?: their names, "time_limit"?: "30s"}. Gives {"ok", "verdict", "old",
 * "new", "findings": [{"capability"?, "verdict", "detail"?, "settings"?, "expressions"?,
 * "example"?, "case"?}]}. A verdict is "same" or "tighter", which are proved, or else, with
 * WRITGATE_NO, "looser" or "unknown". See docs/policy-diff.md. */
WRITGATE_CHECKED writgate_status writgate_policy_diff(const char* before, size_t before_size,
                                                      const char* after, size_t after_size,
                                                      const char* options, size_t options_size,
                                                      writgate_doc** report,
                                                      writgate_error** error);

/* Options: {"agent", "file"?}. Gives that agent's capabilities without their rules: {"policy",
 * "tools": [{"name", "description", "effect", "input_schema", "resource", "unattended"}]}. */
WRITGATE_CHECKED writgate_status writgate_policy_catalog(const char* text, size_t text_size,
                                                         const char* options, size_t options_size,
                                                         writgate_doc** catalog,
                                                         writgate_error** error);

/* Between a catalog's tool and a model. Options: {"name", "input_schema"?, "strict"?: for OpenAI's
 * strict mode, "args"?, "resource"?: the catalog's template, "user"?: an id, for {user.id}}. Gives
 * {"name"}, as every provider takes it. With a schema it adds the "parameters" to show the model
 * or, given the "args" that the model sent, the "args" to sign. With "args" and a template it adds
 * the "resource" to sign. That is the template itself if they cannot fill it, so that the gate says
 * what is wrong. */
WRITGATE_CHECKED writgate_status writgate_tool_adapt(const char* options, size_t options_size,
                                                     writgate_doc** answer, writgate_error** error);

/* Runs test cases on scratch gates. Options: {"file": the path of a policy or of its cases,
 * "cases"?: the path of the cases when "file" is the policy, "strict"?, "junit"?: true}. Gives
 * {"ok", "policy", "file", "passed", "failed", "cases": [{"name", "passed", "place"?, "failure"?}],
 * "coverage": {"triggered", "total", "untriggered": [{"capability", "kind", "id"}]}, "junit"?}.
 * WRITGATE_NO if a case fails or, under "strict", if a rule or limit is never triggered. */
WRITGATE_CHECKED writgate_status writgate_policy_test(const char* options, size_t options_size,
                                                      writgate_doc** report,
                                                      writgate_error** error);

/* Rehearses attacks on scratch gates. Options: {"file", "cases"?}, as above. Gives {"ok", "policy",
 * "held", "got_through", "accepted", "failed_cases", "unrehearsed", "as_propose", "trials":
 * [{"capability", "scenario", "attempt", "result", "outcome", "requests"?, "advice"?,
 * "accepted"?}]}. WRITGATE_NO for a hole, a failed case or an unrehearsed capability. */
WRITGATE_CHECKED writgate_status writgate_drill(const char* options, size_t options_size,
                                                writgate_doc** report, writgate_error** error);

/* ---- Opening a gate ---- */

/* Options: {"audience", "store"?, "receipt_key"?, "log_key"?, "checkpoint"?, "durable_storage"?,
 * "by"?}. By default the store, both keys and the checkpoint are made in the folder. Here and
 * below, "by" names the operator in the log, and is by default the process's account. */
WRITGATE_CHECKED writgate_status writgate_gate_create(const char* folder, size_t folder_size,
                                                      const char* options, size_t options_size,
                                                      writgate_gate** gate, writgate_error** error);
WRITGATE_CHECKED writgate_status writgate_gate_open(const char* folder, size_t folder_size,
                                                    writgate_gate** gate, writgate_error** error);
/* Everything is durable already; closing only brings the log and the checkpoint up to date. */
WRITGATE_API void writgate_gate_close(writgate_gate* gate);

/* ---- One request ----
 * An outcome is {"outcome", "reasons": [{"code", "rule"?, "message"}]} and, where they apply,
 * "request", "policy", "args", "deadline", "retry_after", "state", "result", "receipt",
 * "earlier": {"request", "state"} for a duplicate, "held": {"by", "until"?}, "changed" and
 * "attempt". It is the reply for the agent. */

/* Checks an envelope. `user` is {"id", "roles", "tenant"?} from the host's own authentication, or
 * empty when there is none. WRITGATE_OK gives a request to load facts for, and permits nothing yet.
 * WRITGATE_NO gives the final outcome.
 * `user` may also have, or have only, "traceparent": the W3C header of the call, by which the log
 * can be searched. If it is missing or not valid, that of the envelope's "context" is used. */
WRITGATE_CHECKED writgate_status writgate_gate_verify(writgate_gate* gate, const char* envelope,
                                                      size_t envelope_size, const char* user,
                                                      size_t user_size, writgate_request** request,
                                                      writgate_doc** outcome,
                                                      writgate_error** error);

/* The same for a request that waits, by its name. `user` has that user's current roles. `executor`
 * is the key of the capability's dedicated executor, or NULL. With no "traceparent" in `user`, the
 * request stays in its trace. */
WRITGATE_CHECKED writgate_status
writgate_gate_resume(writgate_gate* gate, const char* name, size_t name_size, const char* user,
                     size_t user_size, const writgate_key* executor, writgate_request** request,
                     writgate_doc** outcome, writgate_error** error);

/* {"request", "agent", "user"?, "tenant"?, "capability", "effect", "resource", "args", "judged",
 * "policy", "traceparent"?, "again"?}, lent for as long as the request lives. The arguments have
 * passed their schema, and have its defaults. "judged" lists the paths of those that the policy
 * reads. "again" marks a write in doubt that is to be attempted again, and so needs no facts. */
WRITGATE_API const writgate_doc* writgate_request_doc(const writgate_request* request);
WRITGATE_API void writgate_request_free(writgate_request* request);

/* Decides, on facts that were loaded after the request was verified. WRITGATE_OK means `execute`
 * and nothing else: do the write now, with the outcome's "args". Any other outcome is WRITGATE_NO.
 */
WRITGATE_CHECKED writgate_status writgate_gate_decide(writgate_gate* gate,
                                                      const writgate_request* request,
                                                      const char* facts, size_t facts_size,
                                                      writgate_doc** outcome,
                                                      writgate_error** error);

/* Denies in place of deciding, such as when there is no such order. `message` is for the model.
 * If it repeats a write of the same agent and user, as a second deletion does, the outcome also has
 * "earlier". It never returns WRITGATE_OK. */
WRITGATE_CHECKED writgate_status writgate_gate_refuse(writgate_gate* gate,
                                                      const writgate_request* request,
                                                      const char* message, size_t message_size,
                                                      writgate_doc** outcome,
                                                      writgate_error** error);

#define WRITGATE_DONE 1
#define WRITGATE_FAILED 2 /* only when it is certain that nothing happened */

/* Records how a write ended, once the host's own data shows it. `result` is any JSON value;
 * other text is kept as a string, and of more than 8 MiB only the size and the digest.
 * `executor` is the dedicated executor's key, or NULL. The outcome has "state", "result" and
 * "receipt". The same call again is harmless, and signs a receipt that could not be signed before.
 */
WRITGATE_CHECKED writgate_status writgate_gate_complete(writgate_gate* gate, const char* name,
                                                        size_t name_size, int32_t state,
                                                        const char* result, size_t result_size,
                                                        const writgate_key* executor,
                                                        writgate_doc** outcome,
                                                        writgate_error** error);

/* The HTTP status to send an outcome with; 500 for NULL, or for a document that is no outcome. */
WRITGATE_API int32_t writgate_outcome_http_status(const writgate_doc* outcome);

/* ---- Everything else that a gate does takes options and gives a document ---- */

#define WRITGATE_GATE_CALL(name)                                                    \
  WRITGATE_CHECKED writgate_status name(writgate_gate* gate, const char* options,   \
                                        size_t options_size, writgate_doc** answer, \
                                        writgate_error** error)

/* Exactly once, for a write to the host's own database (docs/exactly-once.md). This decides as
 * writgate_gate_decide does, and logs that the write will commit together with a marker. `execute`
 * then has "marker", the number of this attempt. Only writgate_gate_settle can fail such a write.
 */
WRITGATE_CHECKED writgate_status writgate_gate_decide_marked(writgate_gate* gate,
                                                             const writgate_request* request,
                                                             const char* facts, size_t facts_size,
                                                             writgate_doc** outcome,
                                                             writgate_error** error);
/* {"request"} gives {"request", "capability", "marker"} for a marked write in doubt, or else {}. */
WRITGATE_GATE_CALL(writgate_gate_to_fence);
/* Says what the database held after a fence was committed. Options: {"request", "marker": the
 * attempt that was fenced, "attempt" and "result": the row's columns, the second as JSON text or
 * null, "removed"?: the number up to which markers were removed, "failure"?: a result to fail with
 * for good if nothing was committed}. Gives the request's outcome. */
WRITGATE_CHECKED writgate_status writgate_gate_settle(writgate_gate* gate, const char* options,
                                                      size_t options_size,
                                                      const writgate_key* executor,
                                                      writgate_doc** outcome,
                                                      writgate_error** error);

/* {"request"}: its outcome so far, which is never `execute`. It moves nothing. */
WRITGATE_GATE_CALL(writgate_gate_status);

/* {"state"?, "executor"?, "roles"?, "approver"?, "tenant"?, "from"?, "limit"?} gives {"requests",
 * "next", "more"}. "state" is waiting, queued, running, in_doubt, done, failed or denied, or
 * "ready" for those to resume; without it, all that are open. "executor" is a name, or "" for the
 * host. "roles" keeps those that a person with these roles may decide: "approver" is their name,
 * and "tenant" their tenant or
 * "*". Without "roles", "tenant" keeps that tenant's. Pass "next" as "from" for the next page, or
 * later for only what is new. */
WRITGATE_GATE_CALL(writgate_gate_requests);
/* {} gives how many requests are in each state. */
WRITGATE_GATE_CALL(writgate_gate_request_counts);

/* For a host that signs for callers whose retries keep no id. A bookmark takes the same call to the
 * same request, on every host, for 7 days. "call" is any text that stands for one caller's call.
 * {"call", "request", "doubted"?} sets one, before the caller is told that the request is open. */
WRITGATE_GATE_CALL(writgate_gate_bookmark_set);
/* {"call"} gives {"request", "doubted"}, or {}. */
WRITGATE_GATE_CALL(writgate_gate_bookmark_find);
/* {"request", "at_once"?} says that the caller is being told how the request ended. If it ran, or a
 * person stopped it, its bookmarks last for its capability's repeat_window more. */
WRITGATE_GATE_CALL(writgate_gate_bookmark_end);

/* {"request", "roles"?, "approver"?, "tenant"?} gives all that an approver must see: "args",
 * "user", "facts", "volatile", "totals", "totals_now", "reasons", "approvals", "changed",
 * "declined_before" and "held", and the "terms" to sign. Where they apply it adds:
 *   "card": {"title"?, "amount"?, "currency"?, "changes"?: [{"name", "old"?, "new"?}],
 *     "more_changes"?}, as docs/cards.md says. A listed request has it too.
 *   "writ": its "id", "words", "issuer", "revoked" and "links", each with its "grant" and "used".
 *   "ending_terms": what a passkey signs to cancel or resolve it, and "ending_roles": who may.
 * It is WRITGATE_REFUSED if "roles" would not list it. */
WRITGATE_GATE_CALL(writgate_gate_review);
/* For a page of requests. {"requests": at most 100 names, "roles"?, "approver"?, "tenant"?} gives
 * {"reviews": {name: review}}, all of one moment. One that is refused or not found is left out. */
WRITGATE_GATE_CALL(writgate_gate_reviews);

/* {"vote"} records an approval or a decline, and gives the request as writgate_gate_review does.
 * One that does not count is WRITGATE_REFUSED. */
WRITGATE_GATE_CALL(writgate_gate_vote);

/* {"request", "note"?, "by"?}, or an agent's {"cancellation"}, ends a request that is waiting or
 * queued, for good, and gives its outcome. */
WRITGATE_GATE_CALL(writgate_gate_cancel);

/* {"request", "state": "done" or "failed", "note", "by"?} settles a request in doubt. */
WRITGATE_GATE_CALL(writgate_gate_resolve);

/* {"key": a JWK or the text of a public key file, "role", "name", "roles"?, "tenant"?, "by"?}.
 * "role" is agent, issuer, executor, approver, approval_service, or host for a new receipt key. */
WRITGATE_GATE_CALL(writgate_gate_key_add);
/* {} gives {"keys": [{"kid", "alg", "jwk", "role", "owner", "roles", "state", "added",
 * "tenant"?, "passkey"?, "refused"?}]}. "refused" is true for a key that the store has as live and
 * this host does not believe, as after a restore from before it was revoked. */
WRITGATE_GATE_CALL(writgate_gate_key_list);
/* {"kid", "by"?} stops new requests, and leaves those that wait valid. Gives {"keys", "closed"}. */
WRITGATE_GATE_CALL(writgate_gate_key_retire);
/* {"kid" or "agent", "by"?} stops both. "closed" counts the waiting requests that it denied. */
WRITGATE_GATE_CALL(writgate_gate_key_revoke);

/* {"writ"} gives what writgate_writ_read does, but for its text. It adds "issuer" if one of this
 * gate's signed it, "revoked", and for each link "revoked" and "used", in the form of a grant. */
WRITGATE_GATE_CALL(writgate_gate_writ_status);
/* {"id", "by"?} ends that link and each below it. It gives {"id", "closed", "used": whether the log
 * has a request under it}. {"helper": a key's id, "by"?} revokes a key that is not registered. */
WRITGATE_GATE_CALL(writgate_gate_writ_revoke);

/* `text` is a policy file's content. Options: {"file"?: its name, for messages, "dry_run"?,
 * "reset_counts"?, "rename_resources"?, "by"?}. Gives {"policy", "previous"?, "digest", "changes",
 * "activated"}, and after a previous policy the "verdict" and "findings" of writgate_policy_diff.
 */
WRITGATE_CHECKED writgate_status writgate_gate_policy_activate(
    writgate_gate* gate, const char* text, size_t text_size, const char* options,
    size_t options_size, writgate_doc** answer, writgate_error** error);
/* {"version"}, and the options and answer of activating. */
WRITGATE_GATE_CALL(writgate_gate_policy_rollback);
/* {} gives {"active"?, "history": [{"policy", "digest", "time", "by", "signed_by", "rollback",
 * "changes"}]}. */
WRITGATE_GATE_CALL(writgate_gate_policy_history);
/* {"policy": such as "shop@1"} gives {"text", "resources": {capability: its template}}, for any
 * version that was active. */
WRITGATE_GATE_CALL(writgate_gate_policy_text);
/* {"agent"} gives what writgate_policy_catalog does, for the active policy. */
WRITGATE_GATE_CALL(writgate_gate_policy_catalog);

/* Owners (docs/owners.md). Once a gate has them, activating, rolling back, adding a key, inviting a
 * person and setting the owners only propose a change. Each then gives WRITGATE_NO, and adds
 * {"change": its id, "kind", "terms": what is signed, "by", "proposed", "expires", "signed_by",
 * "needs": how many more must sign, "stale"?: why it can no longer take effect}. */
/* {"quorum", "owners": [{"name", "key"}], "by"?}. The first owners take effect at once. */
WRITGATE_GATE_CALL(writgate_gate_owners_set);
/* {} gives {"owners": [{"name", "kid", "jwk"}]} and, if there are any, "gate", "id" and "quorum".
 */
WRITGATE_GATE_CALL(writgate_gate_owners_list);
/* {} gives {"changes"} that wait. */
WRITGATE_GATE_CALL(writgate_gate_change_list);
/* {"change"} gives it. One of a policy also has "text" and "changes", and after an earlier policy
 * "previous", "previous_text", "verdict" and "findings". One of owners has "owners". */
WRITGATE_GATE_CALL(writgate_gate_change_show);
/* Both need no gate, take what writgate_gate_change_show gave, and believe only what its terms
 * bind. The first works out the rest again. The second gives {"change", "signature"}. */
WRITGATE_CHECKED writgate_status writgate_change_read(const char* shown, size_t shown_size,
                                                      writgate_doc** change,
                                                      writgate_error** error);
WRITGATE_CHECKED writgate_status writgate_key_sign_change(const writgate_key* key,
                                                          const char* shown, size_t shown_size,
                                                          writgate_doc** signature,
                                                          writgate_error** error);
/* {"change", "signature"} adds it, and gives the change with "applied": whether that made a quorum.
 */
WRITGATE_GATE_CALL(writgate_gate_change_sign);
/* {"change"} */
WRITGATE_GATE_CALL(writgate_gate_change_drop);

/* {"capability"?, "by"?} gives {"paused", "paused_capabilities", "restored"}. After a restore,
 * unpausing needs {"reconciled": true}, and waits until 31 s after one that lost records. */
WRITGATE_GATE_CALL(writgate_gate_pause);
WRITGATE_GATE_CALL(writgate_gate_unpause);

/* Sets the gate's time back to its clock's, after that had jumped ahead. It takes the options of
 * activating, and gives {"mended", "from", "to"}. */
WRITGATE_GATE_CALL(writgate_gate_clock_mend);
/* After a restore, enters a write that ran and was lost. {"agent", "id", "capability", "args",
 * "facts"?, "user"?, "time", "note"?, "by"?} gives {"request", "entered"}. */
WRITGATE_GATE_CALL(writgate_gate_store_enter);
/* {"durable", "by"?} states whether a server that has fsync off is durable by other means. */
WRITGATE_GATE_CALL(writgate_gate_store_trust);
/* Brings the store of the gate in `folder` to this version's format. Options: {"store"?: its URL as
 * the tables' owner}. Gives {"format", "size"}. A SQLite store does this by itself when opened. */
WRITGATE_CHECKED writgate_status writgate_store_upgrade(const char* folder, size_t folder_size,
                                                        const char* options, size_t options_size,
                                                        writgate_doc** answer,
                                                        writgate_error** error);

/* {} gives {"gate", "audience", "policy"?, "tenants"?, "had_tenants"?, "log_key", "size", "time"}
 * and what pausing gives. */
WRITGATE_GATE_CALL(writgate_gate_info);
/* {} gives {"ok", "checks": [{"name", "ok", "detail"}]}, with WRITGATE_NO on trouble. */
WRITGATE_GATE_CALL(writgate_gate_doctor);

/* What this handle has done in this process; a forked child starts from nothing. It reads no store.
 * {} gives {"outcomes": [{"capability", "outcome", "count"}], "reasons": [{"capability", "code",
 * "rule", "count"}], "results": [{"state", "count"}], "errors": [{"call", "status", "count"}],
 * "job_failures": [{"task", "count"}], "call_seconds": [{"call", HISTOGRAM}], "commit_seconds":
 * [{HISTOGRAM}], "commit_records":
 * [{HISTOGRAM}]}. A HISTOGRAM is "count", "sum" and "buckets": [{"le", "count"}], each of which
 * counts all that were at most "le". A capability or a rule that does not apply is "".
 * {"format": "prometheus", "labels"?: {name: text} for every series} gives {"text",
 * "content_type"}, to answer a scrape with. */
WRITGATE_GATE_CALL(writgate_gate_metrics);

/* ---- The log ----
 * docs/log-format.md has the members of each type of record and of its evidence. No call holds up a
 * writer. "since" and "until" bound a period, which includes the first and not the second. Each is
 * an RFC 3339 time, a date or a date and time in UTC, or an age such as "24h". */

/* A long call tells this how far it is, in the calling thread, unless it is NULL. `total` is 0 when
 * unknown. It must not fork. Returning other than 0 stops the call with WRITGATE_REFUSED. */
typedef int32_t (*writgate_progress)(void* context, uint64_t done, uint64_t total);

/* {} gives {"size", "root", "time", "log_key", "checkpoint"?: {"note", "size", "root", "time"?,
 * "matches"}} at once, and verifies nothing else. Each "time" is that of the last record covered.
 * "matches" is false when the log does not start with what the checkpoint covers. */
WRITGATE_GATE_CALL(writgate_gate_log_state);

/* Checks the chain, the checkpoints, every signature and decision, and the store's state against
 * the log. It changes nothing. Options: {"checkpoints"?: signed notes that were kept elsewhere,
 * "log_key"?, "archive"?}. Gives {"ok", "problems": [{"message", "index"?, "checkpoint"?: its place
 * in the options}], "size", "root", "covered", "checkpoints": [{"size", "given", "matches"}],
 * "evidence", "signatures", "erased", "restores": [{"index", "time", "cause", "lost_size"?}]}, with
 * WRITGATE_NO on a problem. It stops at the first bad record. A checkpoint vouches for "covered"
 * records. Where they apply it also has "archived": how many records are; "unchecked": what could
 * not be checked without their files; "queued": records that wait for their place in the log; and
 * "older_evaluator" and "newer_evaluator", each {"decisions", "differ", "records": the first 100
 * that this version answers otherwise}. */
WRITGATE_CHECKED writgate_status writgate_gate_log_verify(writgate_gate* gate, const char* options,
                                                          size_t options_size,
                                                          writgate_progress progress, void* context,
                                                          writgate_doc** report,
                                                          writgate_error** error);

/* The same for an export, with no gate. Options: {"file": its path, "log_key", "checkpoints"?}.
 * "evidence" is false for a plain export, of which only the chain and the tree can be checked. */
WRITGATE_CHECKED writgate_status writgate_export_verify(const char* options, size_t options_size,
                                                        writgate_progress progress, void* context,
                                                        writgate_doc** report,
                                                        writgate_error** error);

/* Moves old records into files. Options: {"before": a moment as for "since", or an age such as "7y"
 * or "18mo", "to": a folder, "by"?}. Gives {"end": the records before this one are in files,
 * "archived": how many of them are new, "removed": how many left the store, "kept": how many stay
 * in it too, "folder", "earlier_folders": others that hold some of those removed}. If it is cut
 * short, call it again. Calls that read archived records look for them where they were written, and
 * in the list of folders that is their option "archive". */
WRITGATE_CHECKED writgate_status writgate_gate_log_archive(writgate_gate* gate, const char* options,
                                                           size_t options_size,
                                                           writgate_progress progress,
                                                           void* context, writgate_doc** answer,
                                                           writgate_error** error);

/* {"from"?, "evidence"?, "archive"?} gives {"text", "next", "more", "size"}: about a megabyte of
 * records, one a line. Pass "next" as "from" while there is "more". */
WRITGATE_GATE_CALL(writgate_gate_log_export);

/* {"since"?, "until"?, "agent"?, "key"?, "tenant"?, "user"?, "subject"?, "resource"?,
 * "capability"?, "outcome"?, "reason"?, "type"?, "request"?, "writ"?, "trace"?: a traceparent or
 * its trace id, "newest_first"?, "from"?, "limit"?, "details"?} gives {"records", "next", "more"}.
 * A record must match every filter, and is as the log has it, with "index", "time" and "type". Once
 * a policy has had tenants, "user", "subject" and "resource" need "tenant", which is "" for what
 * was logged with none. "details" adds to each, where they apply, "user" (an id), "tenant",
 * "resource", "args", "card", "traceparent", "approver", "erased", "tampered": its evidence is gone
 * and no erasure lists it, and "status": its request's state now. "limit" is 100 by default, and at
 * most 10000. In either order, pass "next" as "from" while there is "more"; oldest first, it later
 * gives only what is new. */
WRITGATE_GATE_CALL(writgate_gate_log_search);

/* {"request", "archive"?} gives {"ok", "request", "status", "agent", "key", "capability"?,
 * "policy"?, "user"?, "tenant"?, "resource"?, "args"?, "with_defaults"?, "context"?,
 * "writ"?, "traceparent"?, "result"?, "timeline", "archived"?: its first records are in files that
 * were not found}. The timeline is the request's records, oldest first. Each has "message" in its
 * "reasons" and, in place of its evidence, "erased", "tampered" if no erasure lists it, or any of
 * "facts", "totals": [{"limit", "total", "amount", "max", "window"}], "approver", "roles", "note",
 * "result" and "receipt". Each decision is made again from its evidence, which gives it "again":
 * {"same", "answer", "reasons", "evaluator"?: "older" or "newer", if that is why it is not the
 * same}. WRITGATE_NO for tampering, or if one is not the same other than by an older evaluator. */
WRITGATE_GATE_CALL(writgate_gate_log_explain);

/* {"since"?, "until"?, "capability"?, "tenant"?, "step"?: a duration such as "1h", "archive"?:
 * folders that the archive's files have moved to} gives {"records", "first"?, "last"?, "other":
 * {"outcomes", "reasons"} for decisions that name no capability, "summarised": {CODE: count},
 * "summarised_reasons", "capabilities": [{"name", "mode"?, "decisions", "outcomes": {OUTCOME:
 * count}, "reasons": [{"code", "rule"?, "count"}], "requests": {STATE: count}, "results": {"done",
 * "failed", "resolved", "conflicts"}, "amounts": [{"sum"?, "each"?, "per", "limits", "requests",
 * "total", "request": SPREAD, "day": SPREAD}], "approvals": {"asked", "approved", "declined",
 * "lapsed", "rate"?, "wait"?: SPREAD in seconds}, "would"?: {"allow", "approval", "deny"} while it
 * was read_only or observed, "would_left_out"?, "series"?: [{"time", "outcomes"}] for each step
 * that had a decision, "limits_now"?}]}. "limits_now" is how full each limit is at present whose
 * `per` is empty or only the agent: [{"limit", "window", "max"? unless an expression gives it, and
 * "total" or "agents": [{"agent", "total"}] for the 200 fullest, with "more"?}]. A tenant's report
 * has none. A SPREAD is {"median", "p95", "max"}. A STATE is waiting, queued,
 * running, in_doubt, done, failed, denied, declined, cancelled or lapsed. It reads every record of
 * the period, and is WRITGATE_NOT_FOUND if some are in an archive that it cannot find. */
WRITGATE_GATE_CALL(writgate_gate_report);

/* {} signs a checkpoint of the whole log, and gives {"note", "size", "root"}. */
WRITGATE_GATE_CALL(writgate_gate_log_checkpoint);

/* {"index"} proves that a record is in the log, and {"checkpoint": an earlier note} that the log
 * has only grown since. Gives {"proof": its text, "size", "record"?}. */
WRITGATE_GATE_CALL(writgate_gate_log_prove);

/* Needs no gate. Options: {"proof", "log_key", "record"?: the line, in place of the one in the
 * proof, "checkpoint"?: the earlier note}. Gives {"ok": true, "size", and "index" and "record" or
 * "old_size"}, or WRITGATE_NO and {"ok": false, "problem"}. */
WRITGATE_CHECKED writgate_status writgate_proof_verify(const char* options, size_t options_size,
                                                       writgate_doc** report,
                                                       writgate_error** error);

/* {"subject", "user", "resource", "before", "records": indexes, or "no_subject": true, "tenant"?,
 * "archive"?: folders, "dry_run"?, "end"?, "by"?} erases evidence for good. Gives {"erased",
 * "records", "requests", "first"?, "last"?, "open": requests that it must leave, "left": [{"why",
 * "count", "records": the first 1000, "command"}] for records that may be the person's,
 * "unclaimed": how many those are, "not_reached": a message for each of the archive's files that
 * was not found, "end"}. Pass a dry run's "end" to erase nothing that was logged after it. */
WRITGATE_GATE_CALL(writgate_gate_log_erase);

/* Decides the logged requests again under the policy `text`, and changes nothing. Options:
 * {"file"?, "since"?, "until"?, "limit"?}. Gives {"policy", "decisions", "changed", "unknown",
 * "erased", "summary": [{"capability", "was", "would", "count"}], "changes": [{"index", "time",
 * "request", "capability", "resource", "was", "would", "reasons"}]}, with at most "limit" changes
 * (100 by default). "was" and "would" are allow, approval or deny; "would" is unknown when the
 * policy needs facts that were not logged. */
WRITGATE_CHECKED writgate_status
writgate_gate_policy_backtest(writgate_gate* gate, const char* text, size_t text_size,
                              const char* options, size_t options_size, writgate_progress progress,
                              void* context, writgate_doc** answer, writgate_error** error);

/* {"file"} copies the live store into a new SQLite file, and gives {"file", "size"}. */
WRITGATE_GATE_CALL(writgate_gate_store_backup);

/* Makes a backup the store of the gate in `folder`, which need not open, with every later record
 * that the old store still has, once all of that verifies. Close that gate first. Options: {"file",
 * "to"?: a new, empty store to use from now on, "later"?: paths of exports with evidence or of
 * SQLite stores, "by"?}. Gives {"size", "taken_back", "whole": nothing can be missing, "lost": at
 * least this many records are, "in_doubt", "replaced"?: where the old store is,
 * "old_store_problem"?}. The gate is then paused. */
WRITGATE_CHECKED writgate_status writgate_store_restore(const char* folder, size_t folder_size,
                                                        const char* options, size_t options_size,
                                                        writgate_progress progress, void* context,
                                                        writgate_doc** answer,
                                                        writgate_error** error);

/* Moves the gate in `folder` from SQLite to PostgreSQL, while it runs. Options: {"to": the URL of
 * an empty database or schema}. Gives {"store": that URL without its user and password, "size",
 * "root", "replaced": the old store's file}. The old store then refuses every call, so each process
 * must open the gate again. If it is cut short, call it again with the same "to". */
WRITGATE_CHECKED writgate_status writgate_store_migrate(const char* folder, size_t folder_size,
                                                        const char* options, size_t options_size,
                                                        writgate_progress progress, void* context,
                                                        writgate_doc** answer,
                                                        writgate_error** error);

/* ---- Passkeys ----
 * For a web page where people approve, such as `writgate console`. "origin" is the page's: https,
 * or http on localhost. An answer's "options" are for the browser's navigator.credentials, and
 * "response" is what the browser gave, both with bytes in base64url. From create() that is
 * {"clientDataJSON", "authenticatorData", "publicKey"}, and from get() {"id", "clientDataJSON",
 * "authenticatorData", "signature", "userHandle"?}. What does not verify is WRITGATE_REFUSED. */

/* {"origin", "name", "roles", "tenant"?, "expires"?: "1h" by default, "by"?} gives {"token",
 * "link", "expires"}, for one enrolment. It cancels that person's earlier link. */
WRITGATE_GATE_CALL(writgate_gate_passkey_invite);
/* {"origin", "token"} gives {"name", "roles", "options"}. With "response" as well it registers the
 * passkey as an approver's key, and gives {"kid", "name", "roles"}. */
WRITGATE_GATE_CALL(writgate_gate_passkey_enrol);

/* {"origin"} gives {"origin": as a browser spells it, "options"}. With "response" as well it gives
 * {"origin", "session", "kid", "name", "roles"}. The session is a secret, and lasts 8 hours. */
WRITGATE_GATE_CALL(writgate_gate_passkey_sign_in);
/* {"origin", "session"} gives {"kid", "name", "roles", "csrf"}, or WRITGATE_REFUSED once the
 * session or its passkey has ended. */
WRITGATE_GATE_CALL(writgate_gate_passkey_session);
/* {"session"} */
WRITGATE_GATE_CALL(writgate_gate_passkey_sign_out);

/* {"origin", "session", "votes": up to 100 of {"terms", "decision", "note"?}} gives {"statements",
 * "options"}, whose challenge commits to the statements. "decision" is approve or decline with a
 * review's "terms". With its "ending_terms" it is cancel, or done or failed, which need a note. */
WRITGATE_GATE_CALL(writgate_gate_passkey_ballot);
/* {"origin", "session", "statements", "response"} records each vote on its own, and gives
 * {"requests": [{"request", "error"?}]}, with an error for each that did not count. */
WRITGATE_GATE_CALL(writgate_gate_passkey_vote);

/* ---- The sandbox ---- */

/* Runs a command under gVisor, with `input` (any bytes) as its standard input. Options: {"command":
 * [program, argument...], "schema": for its output, "files"?: {name: text}, "copy"?: {name: path},
 * "timeout"?: "5s", "memory"?: "256M", "cpus"?: 1, "processes"?: 64, "max_output"?: "1M", "tmp"?:
 * "16M"}. WRITGATE_OK gives {"status": "ok", "output"}. WRITGATE_NO gives {"status", "message"},
 * where the status is timeout, memory, invalid_output, or failed with an "exit_code". Either may
 * have "stderr". Unless `gate` is NULL, the run is in its log at the index "record".
 * The call blocks until the code has ended, but fork() does not wait for it. */
WRITGATE_CHECKED writgate_status writgate_sandbox_run(writgate_gate* gate, const char* options,
                                                      size_t options_size, const char* input,
                                                      size_t input_size, writgate_doc** result,
                                                      writgate_error** error);

#ifdef __cplusplus
}
#endif

#endif /* WRITGATE_WRITGATE_H */
