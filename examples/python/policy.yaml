# For the hosts in Python, Go and Node. examples/refund/policy.yaml is a fuller one.
policy: shop
version: 1

capabilities:
  propose_refund:
    description: Refund part or all of a paid order.
    effect: write
    mode: auto
    accept_risk: A refund cannot be undone, so unapproved ones stay under 50 EUR an order.
    agents: [support-agent]
    roles: [support]
    resource: orders/{order_id}
    args:
      properties:
        order_id: {type: string, pattern: "^ord_[1-9][0-9]{0,11}$"}
        amount: {type: number, exclusiveMinimum: 0, multipleOf: 0.01}
        currency: {type: string, enum: [EUR]}
        reason: {type: string, maxLength: 500}
      required: [order_id, amount, currency, reason]
    same_when: [amount]
    card:
      title: Refund order {args.order_id}
      amount: args.amount
      currency: args.currency
      changes:
        - {name: Refunded on this order, old: facts.order.refunded, new: facts.order.refunded + args.amount}
    subject: facts.order.customer
    facts:
      properties:
        order:
          type: object
          properties:
            customer: {type: string}
            paid: {type: number}
            refunded: {type: number}
          required: [customer, paid, refunded]
      required: [order]
    rules:
      - id: more-than-paid
        deny: args.amount + facts.order.refunded > facts.order.paid
        message: Refunds cannot exceed what was paid.
      - id: large
        approval: args.amount + facts.order.refunded >= 50
        message: From 50 EUR an order, a supervisor must approve.
      - id: small
        allow: args.amount < 50
    limits:
      - {id: agent-day, per: [agent], sum: args.amount, max: 5000, window: 24h}
    approval:
      roles: [supervisor]
