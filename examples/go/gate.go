package main

// #cgo pkg-config: writgate
// #include <writgate/writgate.h>
import "C"

import (
	"encoding/json"
	"fmt"
	"unsafe"
)

// Gate is safe for any number of goroutines. The library keeps nothing in a thread.
type Gate struct{ handle *C.writgate_gate }

// User is who is signed in, by the host's own authentication.
type User struct {
	ID    string   `json:"id"`
	Roles []string `json:"roles"`
}

// Request is a verified request, whose arguments have passed their schema.
type Request struct {
	Name       string          `json:"request"`
	Capability string          `json:"capability"`
	Args       json.RawMessage `json:"args"`
	handle     *C.writgate_request
}

// Outcome is the reply for the agent.
type Outcome struct {
	Execute    bool // only from Decide: do the write now
	HTTPStatus int
	JSON       []byte
}

// in lends bytes to one call. The library keeps no pointer, so cgo needs no copy.
func in(data []byte) (*C.char, C.size_t) {
	if len(data) == 0 {
		return nil, 0
	}
	return (*C.char)(unsafe.Pointer(&data[0])), C.size_t(len(data))
}

func failure(status C.writgate_status, e *C.writgate_error) error {
	if status == C.WRITGATE_OK || status == C.WRITGATE_NO {
		return nil
	}
	defer C.writgate_error_free(e)
	return fmt.Errorf("writgate: %s", C.GoString(C.writgate_error_message(e)))
}

func jsonOf(doc *C.writgate_doc) []byte {
	var whole C.char // the empty path
	return []byte(C.GoString(C.writgate_doc_json(doc, &whole, nil)))
}

func outcomeOf(status C.writgate_status, doc *C.writgate_doc, e *C.writgate_error) (*Outcome, error) {
	if err := failure(status, e); err != nil {
		return nil, err
	}
	defer C.writgate_doc_free(doc)
	return &Outcome{HTTPStatus: int(C.writgate_outcome_http_status(doc)), JSON: jsonOf(doc)}, nil
}

// OpenGate opens the gate in a folder.
func OpenGate(folder string) (*Gate, error) {
	var handle *C.writgate_gate
	var e *C.writgate_error
	path, size := in([]byte(folder))
	status := C.writgate_gate_open(path, size, &handle, &e)
	return &Gate{handle}, failure(status, e)
}

// Close must wait until no other call is under way.
func (g *Gate) Close() { C.writgate_gate_close(g.handle) }

// Catalog gives an agent's capabilities as JSON.
func (g *Gate) Catalog(agent string) ([]byte, error) {
	text, err := json.Marshal(map[string]string{"agent": agent})
	if err != nil {
		return nil, err
	}
	var doc *C.writgate_doc
	var e *C.writgate_error
	options, size := in(text)
	status := C.writgate_gate_policy_catalog(g.handle, options, size, &doc, &e)
	if err := failure(status, e); err != nil {
		return nil, err
	}
	defer C.writgate_doc_free(doc)
	return jsonOf(doc), nil
}

// Verify gives either a request, which the caller frees, or the final outcome.
func (g *Gate) Verify(envelope []byte, user User) (*Request, *Outcome, error) {
	text, err := json.Marshal(user)
	if err != nil {
		return nil, nil, err
	}
	var handle *C.writgate_request
	var doc *C.writgate_doc
	var e *C.writgate_error
	signed, signedSize := in(envelope)
	who, whoSize := in(text)
	status := C.writgate_gate_verify(g.handle, signed, signedSize, who, whoSize, &handle, &doc, &e)
	if status != C.WRITGATE_OK {
		outcome, err := outcomeOf(status, doc, e)
		return nil, outcome, err
	}
	request := &Request{handle: handle}
	if err := json.Unmarshal(jsonOf(C.writgate_request_doc(handle)), request); err != nil {
		request.Free()
		return nil, nil, err
	}
	return request, nil, nil
}

// Free releases the request.
func (r *Request) Free() { C.writgate_request_free(r.handle) }

// Decide takes facts that were loaded after Verify.
func (g *Gate) Decide(r *Request, facts any) (*Outcome, error) {
	text, err := json.Marshal(facts)
	if err != nil {
		return nil, err
	}
	var doc *C.writgate_doc
	var e *C.writgate_error
	data, size := in(text)
	status := C.writgate_gate_decide(g.handle, r.handle, data, size, &doc, &e)
	outcome, err := outcomeOf(status, doc, e)
	if err == nil {
		outcome.Execute = status == C.WRITGATE_OK
	}
	return outcome, err
}

// Refuse denies in place of deciding, with a message for the model.
func (g *Gate) Refuse(r *Request, message string) (*Outcome, error) {
	var doc *C.writgate_doc
	var e *C.writgate_error
	text, size := in([]byte(message))
	status := C.writgate_gate_refuse(g.handle, r.handle, text, size, &doc, &e)
	return outcomeOf(status, doc, e)
}

// Complete records a write as done, and gives the reply with its receipt.
func (g *Gate) Complete(r *Request, result any) (*Outcome, error) {
	text, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	var doc *C.writgate_doc
	var e *C.writgate_error
	name, nameSize := in([]byte(r.Name))
	data, size := in(text)
	status := C.writgate_gate_complete(g.handle, name, nameSize, C.WRITGATE_DONE, data, size, nil, &doc, &e)
	return outcomeOf(status, doc, e)
}
