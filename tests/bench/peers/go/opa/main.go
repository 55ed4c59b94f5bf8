// Times OPA as a library: a prepared query on inputs that are parsed beforehand, without metrics.
package main

import (
	"context"
	_ "embed"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"peers/workload"
)

//go:embed refund.rego
var policy string

func main() {
	ctx := context.Background()
	store := inmem.New()
	query := workload.Must(rego.New(
		rego.Query("data.refund.answer"),
		rego.Module("refund.rego", policy),
		rego.Store(store),
	).PrepareForEval(ctx))
	transaction := workload.Must(store.NewTransaction(ctx))
	defer store.Abort(ctx, transaction)

	prepare := func(refund workload.Refund) []rego.EvalOption {
		input := ast.MustInterfaceToValue(map[string]any{
			"amount":         refund.Amount,
			"paid":           refund.Paid,
			"refunded":       refund.Refunded,
			"currency":       refund.Currency,
			"order_currency": refund.OrderCurrency,
			"status":         refund.Status,
			"country":        refund.Country,
		})
		return []rego.EvalOption{
			rego.EvalParsedInput(input),
			rego.EvalTransaction(transaction),
			rego.EvalMetrics(metrics.NoOp()),
		}
	}
	decide := func(options []rego.EvalOption) string {
		return workload.Must(query.Eval(ctx, options...))[0].Expressions[0].Value.(string)
	}
	workload.Measure("github.com/open-policy-agent/opa", prepare, decide)
}
