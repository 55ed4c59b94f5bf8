// The seven rules of tests/support/shop.yaml. Amounts are in cents, since Cedar cannot add decimals.
// Cedar has two answers, so a request needs approval when "large" is among the reasons to permit it.
@id("not-refundable")
forbid (principal, action, resource)
unless { context.status == "paid" || context.status == "delivered" };

@id("outside-area")
forbid (principal, action, resource)
unless { context.country == "FR" || context.country == "BE" || context.country == "DE" };

@id("other-currency")
forbid (principal, action, resource)
when { context.currency != context.order_currency };

@id("more-than-paid")
forbid (principal, action, resource)
when { context.paid < context.amount + context.refunded };

@id("above-ceiling")
forbid (principal, action, resource)
when { 20000 < context.amount + context.refunded };

@id("large")
permit (principal, action, resource)
when { 5000 <= context.amount + context.refunded };

@id("small")
permit (principal, action, resource)
when { context.amount < 5000 };
