# The seven rules of tests/support/shop.yaml, in cents. The first that matches gives the answer.
package refund

answer := "deny" if {
	not input.status in {"paid", "delivered"}
} else := "deny" if {
	not input.country in {"FR", "BE", "DE"}
} else := "deny" if {
	input.currency != input.order_currency
} else := "deny" if {
	input.amount + input.refunded > input.paid
} else := "deny" if {
	input.amount + input.refunded > 20000
} else := "approval" if {
	input.amount + input.refunded >= 5000
} else := "allow" if {
	input.amount < 5000
} else := "deny"
