/* The writes of python_overhead.py, made from C. */
#include <stdio.h>
#include <writgate/writgate.h>

static int write_once(writgate_gate* gate, const char* envelope) {
  const char* user = "{\"id\":\"u-1842\",\"roles\":[\"support\"]}";
  writgate_request* request = NULL;
  writgate_doc* decision = NULL;
  writgate_doc* reply = NULL;
  char text[256];
  int done = 0;
  if (writgate_gate_verify(gate, WRITGATE_STR(envelope), WRITGATE_STR(user), &request, &reply,
                           NULL) == WRITGATE_OK) {
    snprintf(text, sizeof text,
             "{\"order\":{\"customer\":\"%s\",\"status\":\"paid\",\"country\":\"FR\","
             "\"currency\":\"EUR\",\"paid\":149.00,\"refunded\":0}}",
             writgate_doc_text(writgate_request_doc(request), "/args/order_id", NULL));
    if (writgate_gate_decide(gate, request, WRITGATE_STR(text), &decision, NULL) == WRITGATE_OK) {
      const char* name = writgate_doc_text(decision, "/request", NULL);
      snprintf(text, sizeof text, "{\"refunded\":%s}",
               writgate_doc_text(decision, "/args/amount", NULL));
      done = writgate_gate_complete(gate, WRITGATE_STR(name), WRITGATE_DONE, WRITGATE_STR(text),
                                    NULL, &reply, NULL) == WRITGATE_OK &&
             writgate_doc_json(reply, "", NULL) != NULL;
    }
  }
  writgate_doc_free(reply);
  writgate_doc_free(decision);
  writgate_request_free(request);
  return done;
}

/* Returns how many were done. */
int write_all(writgate_gate* gate, const char** envelopes, int count) {
  int done = 0;
  for (int i = 0; i < count; ++i) done += write_once(gate, envelopes[i]);
  return done;
}
