// Times cel-go on the seven rules of tests/support/shop.yaml, each a checked and optimised program.
package main

import (
	"log"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"peers/workload"
)

const (
	allow = 1 << iota
	approval
	deny
)

var rules = []struct {
	answer    int
	condition string
}{
	{deny, `!(status in ["paid", "delivered"])`},
	{deny, `!(country in ["FR", "BE", "DE"])`},
	{deny, `currency != order_currency`},
	{deny, `amount + refunded > paid`},
	{deny, `amount + refunded > 20000`},
	{approval, `amount + refunded >= 5000`},
	{allow, `amount < 5000`},
}

// Flat variables that are already CEL values: cel-go needs no map, field selection or conversion.
type variables struct {
	amount, paid, refunded, currency, orderCurrency, status, country ref.Val
}

func (v *variables) Parent() cel.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	switch name {
	case "amount":
		return v.amount, true
	case "paid":
		return v.paid, true
	case "refunded":
		return v.refunded, true
	case "currency":
		return v.currency, true
	case "order_currency":
		return v.orderCurrency, true
	case "status":
		return v.status, true
	case "country":
		return v.country, true
	}
	return nil, false
}

func prepare(refund workload.Refund) *variables {
	return &variables{
		amount:        types.Int(refund.Amount),
		paid:          types.Int(refund.Paid),
		refunded:      types.Int(refund.Refunded),
		currency:      types.String(refund.Currency),
		orderCurrency: types.String(refund.OrderCurrency),
		status:        types.String(refund.Status),
		country:       types.String(refund.Country),
	}
}

func compile() (programs []cel.Program) {
	env := workload.Must(cel.NewEnv(
		cel.Variable("amount", cel.IntType),
		cel.Variable("paid", cel.IntType),
		cel.Variable("refunded", cel.IntType),
		cel.Variable("currency", cel.StringType),
		cel.Variable("order_currency", cel.StringType),
		cel.Variable("status", cel.StringType),
		cel.Variable("country", cel.StringType),
	))
	for _, rule := range rules {
		checked, issues := env.Compile(rule.condition)
		if issues.Err() != nil {
			log.Fatal(issues.Err())
		}
		program := workload.Must(env.Program(checked, cel.EvalOptions(cel.OptOptimize)))
		programs = append(programs, program)
	}
	return programs
}

func main() {
	programs := compile()
	workload.Measure("cel.dev/cel-go", prepare, func(input *variables) string {
		// One frame serves all seven programs.
		frame := workload.Must(interpreter.NewExecutionFrame(input))
		defer frame.Close()
		matched := 0
		for n, program := range programs {
			value, _, err := program.Eval(frame)
			if workload.Must(value, err).(types.Bool) {
				matched |= rules[n].answer
			}
		}
		switch {
		case matched == 0 || matched&deny != 0:
			return "deny"
		case matched&approval != 0:
			return "approval"
		}
		return "allow"
	})
}
