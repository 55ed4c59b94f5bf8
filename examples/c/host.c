/* A complete host: `c_host GATE_FOLDER < envelope` guards one refund and prints the reply. */
#include <stdio.h>
#include <writgate/writgate.h>

/* In a real host, the user comes from its authentication and the facts from its database. */
static const char* user = "{\"id\": \"u-1842\", \"roles\": [\"support\"]}";
static const char* load_facts(const char* order_id) {
  if (strcmp(order_id, "ord_1001") != 0) return NULL;
  return "{\"order\": {\"customer\": \"c-7\", \"status\": \"delivered\", \"country\": \"FR\","
         " \"currency\": \"EUR\", \"paid\": 149, \"refunded\": 0}}";
}

static char envelope[(1 << 20) + 1];

int main(int argc, char** argv) {
  writgate_gate* gate = NULL;
  writgate_request* request = NULL;
  writgate_doc *outcome = NULL, *receipt = NULL;
  writgate_error* error = NULL;
  const char* folder = argc > 1 ? argv[1] : "gate";
  const size_t size = fread(envelope, 1, sizeof envelope, stdin);

  writgate_status status = writgate_gate_open(WRITGATE_STR(folder), &gate, &error);
  if (status == WRITGATE_OK) {
    status =
        writgate_gate_verify(gate, envelope, size, WRITGATE_STR(user), &request, &outcome, &error);
  }
  if (status == WRITGATE_OK) {
    const writgate_doc* asked = writgate_request_doc(request);
    const int is_refund =
        strcmp(writgate_doc_text(asked, "/capability", NULL), "propose_refund") == 0;
    const char* facts =
        is_refund ? load_facts(writgate_doc_text(asked, "/args/order_id", NULL)) : NULL;
    status = facts ? writgate_gate_decide(gate, request, WRITGATE_STR(facts), &outcome, &error)
                   : writgate_gate_refuse(gate, request, WRITGATE_STR("No such refund."), &outcome,
                                          &error);
  }
  if (status == WRITGATE_OK) { /* execute: the one place where money moves */
    const char* name = writgate_doc_text(outcome, "/request", NULL);
    fprintf(stderr, "paying %s EUR\n", writgate_doc_text(outcome, "/args/amount", NULL));
    status = writgate_gate_complete(gate, WRITGATE_STR(name), WRITGATE_DONE,
                                    WRITGATE_STR("{\"paid\": true}"), NULL, &receipt, &error);
  }
  puts(error ? writgate_error_message(error)
             : writgate_doc_json(receipt ? receipt : outcome, "", NULL));

  writgate_doc_free(receipt);
  writgate_doc_free(outcome);
  writgate_request_free(request);
  writgate_error_free(error);
  writgate_gate_close(gate);
  return status;
}
