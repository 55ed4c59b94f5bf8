// A shop whose refunds go through a gate. See docs/embedding.md.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Money is a json.Number, which keeps its digits where a float64 would not.
type order struct {
	Customer string      `json:"customer"`
	Status   string      `json:"status"`
	Country  string      `json:"country"`
	Currency string      `json:"currency"`
	Paid     json.Number `json:"paid"`
	Refunded json.Number `json:"refunded"`
}

// Stands in for the shop's own authentication.
var sessions = map[string]User{"demo-token": {ID: "u-1842", Roles: []string{"support"}}}

type shop struct {
	gate   *Gate
	orders sync.Map // the gate lets one write at a time run on an order
}

func add(a, b json.Number) json.Number {
	x, _ := new(big.Rat).SetString(a.String())
	y, _ := new(big.Rat).SetString(b.String())
	return json.Number(x.Add(x, y).FloatString(2))
}

func (s *shop) submit(envelope []byte, user User) (*Outcome, error) {
	request, outcome, err := s.gate.Verify(envelope, user)
	if request == nil {
		return outcome, err
	}
	defer request.Free()
	if request.Capability != "propose_refund" {
		return s.gate.Refuse(request, "This shop only makes refunds.")
	}
	var args struct {
		OrderID string      `json:"order_id"`
		Amount  json.Number `json:"amount"`
	}
	if err := json.Unmarshal(request.Args, &args); err != nil {
		return nil, err
	}
	found, ok := s.orders.Load(args.OrderID)
	if !ok {
		return s.gate.Refuse(request, "There is no such order.")
	}
	current := found.(order)
	outcome, err = s.gate.Decide(request, map[string]any{"order": current})
	if err != nil || !outcome.Execute {
		return outcome, err
	}
	current.Refunded = add(current.Refunded, args.Amount)
	s.orders.Store(args.OrderID, current)
	return s.gate.Complete(request, map[string]any{"refunded": current.Refunded})
}

func (s *shop) answer(r *http.Request, user User) (int, []byte, error) {
	if r.Method == http.MethodGet {
		catalog, err := s.gate.Catalog(r.URL.Query().Get("agent"))
		return http.StatusOK, catalog, err
	}
	// Enough of an envelope for the gate to find it too large.
	envelope, err := io.ReadAll(io.LimitReader(r.Body, 1<<20+1024))
	if err != nil {
		return 0, nil, err
	}
	outcome, err := s.submit(envelope, user)
	if err != nil {
		return 0, nil, err
	}
	return outcome.HTTPStatus, outcome.JSON, nil
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, ok := sessions[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	if !ok {
		http.Error(w, "sign in first", http.StatusUnauthorized)
		return
	}
	status, body, err := s.answer(r, user)
	if err != nil {
		log.Print(err)
		http.Error(w, "send it again", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	w.Write(body)
}

func main() {
	folder := flag.String("gate", "gate", "the gate's folder")
	address := flag.String("listen", "127.0.0.1:8000", "where to listen")
	flag.Parse()

	gate, err := OpenGate(*folder)
	if err != nil {
		log.Fatal(err)
	}
	s := &shop{gate: gate}
	s.orders.Store("ord_1001", order{"c-77", "paid", "FR", "EUR", "149", "0"})
	http.Handle("/agent", s)

	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/agent\n", listener.Addr())
	log.Fatal((&http.Server{ReadTimeout: 30 * time.Second}).Serve(listener))
}
