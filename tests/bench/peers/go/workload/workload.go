// Package workload is what the Go drivers share: the requests, the clock and the report.
package workload

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// Refund is what the rules read. Amounts are in cents, since binary fractions would add up wrongly.
type Refund struct {
	Amount, Paid, Refunded                   int64
	Currency, OrderCurrency, Status, Country string
}

// Must ends the program on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func cents(amount float64) int64 { return int64(math.Round(amount * 100)) }

func load(path string) (refunds []Refund, answers []string) {
	file := Must(os.Open(path))
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var line struct {
			Answer string
			Claims struct {
				Args struct {
					Amount   float64
					Currency string
				}
			}
			Facts struct {
				Order struct {
					Paid, Refunded            float64
					Currency, Status, Country string
				}
			}
		}
		if err := decoder.Decode(&line); err != nil {
			log.Fatalf("line %d of the workload: %v", len(answers)+1, err)
		}
		args, order := line.Claims.Args, line.Facts.Order
		refunds = append(refunds, Refund{
			Amount: cents(args.Amount), Paid: cents(order.Paid), Refunded: cents(order.Refunded),
			Currency: args.Currency, OrderCurrency: order.Currency,
			Status: order.Status, Country: order.Country,
		})
		answers = append(answers, line.Answer)
	}
	return refunds, answers
}

func version(module string) string {
	build, _ := debug.ReadBuildInfo()
	at := slices.IndexFunc(build.Deps, func(dep *debug.Module) bool { return dep.Path == module })
	return strings.TrimPrefix(build.Deps[at].Version, "v")
}

// Measure converts the workload file, which is the first argument, with prepare. It then times
// decide for two seconds after a warm-up, checks every answer, and prints the result.
func Measure[Input any](module string, prepare func(Refund) Input, decide func(Input) string) {
	// A small heap would be collected far more often than a server's.
	debug.SetGCPercent(800)
	refunds, answers := load(os.Args[1])
	inputs := make([]Input, len(refunds))
	for n, refund := range refunds {
		inputs[n] = prepare(refund)
	}
	pass := func() {
		for n, input := range inputs {
			if answer := decide(input); answer != answers[n] {
				log.Fatalf("line %d of the workload: %s, not %s", n+1, answer, answers[n])
			}
		}
	}
	pass()
	start, count := time.Now(), 0
	for ; time.Since(start) < 2*time.Second; count += len(inputs) {
		pass()
	}
	perSecond := float64(count) / time.Since(start).Seconds()
	fmt.Printf("{\"per_second\":%.0f,\"version\":%q}\n", perSecond, version(module))
}
