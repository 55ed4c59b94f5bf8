#include <stdio.h>
#include <writgate/writgate.h>

int main(int argc, char** argv) {
  const char* user = "{\"id\": \"u-1842\", \"roles\": [\"support\"]}";
  const char* facts =
      "{\"order\": {\"customer\": \"c-77\", \"status\": \"paid\", \"country\": \"FR\","
      " \"currency\": \"EUR\", \"paid\": 149, \"refunded\": 0}}";
  writgate_gate* gate = NULL;
  writgate_request* request = NULL;
  writgate_doc* reply = NULL;
  writgate_error* error = NULL;
  if (argc != 2) return 2;

  writgate_status status = writgate_gate_open(WRITGATE_STR("gate"), &gate, &error);
  if (status == WRITGATE_OK) {
    status = writgate_gate_verify(gate, WRITGATE_STR(argv[1]), WRITGATE_STR(user), &request, &reply,
                                  &error);
  }
  if (status == WRITGATE_OK) {
    status = writgate_gate_decide(gate, request, WRITGATE_STR(facts), &reply, &error);
  }
  if (status == WRITGATE_OK) {
    writgate_doc* decision = reply;
    const char* name = writgate_doc_text(decision, "/request", NULL);
    printf("refunding %s\n", writgate_doc_text(decision, "/args/amount", NULL));
    status = writgate_gate_complete(gate, WRITGATE_STR(name), WRITGATE_DONE, WRITGATE_STR("{}"),
                                    NULL, &reply, &error);
    writgate_doc_free(decision);
  }
  puts(error ? writgate_error_message(error) : writgate_doc_json(reply, "", NULL));

  writgate_error_free(error);
  writgate_doc_free(reply);
  writgate_request_free(request);
  writgate_gate_close(gate);
  return status;
}
