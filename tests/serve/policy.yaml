policy: shop
version: 1

capabilities:
  read_order:
    description: Read one order.
    effect: read
    agents: &agents [support-agent, other-agent]
    roles: [support]
    resource: orders/{order_id}
    args:
      properties:
        order_id: &id {type: string, pattern: "^[a-z0-9_]{1,40}$"}
        detail: {type: string}
      required: [order_id]
    rules: &any [{id: any, allow: true}]

  refund: &refund
    description: Refund part of an order.
    mode: auto
    accept_risk: It is a test.
    agents: *agents
    roles: [support]
    resource: orders/{order_id}
    args:
      properties: {order_id: *id, amount: {type: number}, reason: {type: string}}
      required: [order_id, amount]
    same_when: [amount]
    facts:
      properties:
        order: {properties: {paid: {type: number}}, required: [paid]}
      required: [order]
    rules:
      - {id: more-than-paid, deny: args.amount > facts.order.paid, message: That is more than was paid.}
      - {id: large, approval: args.amount >= 50}
      - {id: small, allow: args.amount < 50}
    limits: [{id: order-total, per: [resource], sum: args.amount, max: 200, window: forever}]
    approval: {roles: [supervisor]}

  quick_refund:
    <<: *refund
    lease: 1s

  # Takes any arguments, so that a test can send any to a route of its own.
  anything: &anything
    description: Do anything.
    mode: auto
    reversible: true
    agents: *agents
    roles: [support]
    resource: anything
    repeat_window: 0s
    args: {additionalProperties: true}
    rules: *any
    limits: &rate [{id: rate, max: 100000, window: 1h}]

  other_thing:
    <<: *anything
    resource: other

  once_a_day:
    <<: *anything
    limits: [{id: once, max: 1, window: 24h}]

  nightly:
    description: Run for no user.
    mode: auto
    reversible: true
    agents: *agents
    unattended: true
    resource: nightly
    rules: *any
    limits: *rate
