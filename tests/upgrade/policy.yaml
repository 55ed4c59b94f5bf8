# As a user of 0.1.0 wrote it. Do not bring it up to date.
policy: shop
version: 1

capabilities:
  refund:
    mode: auto
    reversible: true
    agents: [support-agent]
    roles: [support]
    resource: orders/{order}
    lease: 1h
    repeat_window: 1h
    same_when: [amount]
    subject: facts.customer
    args: &args
      properties:
        order: {type: string, pattern: "^[a-z0-9-]{1,40}$"}
        amount: {type: number, exclusiveMinimum: 0, multipleOf: 0.01}
        note: {type: string, maxLength: 100000, default: none}
      required: [order, amount]
    facts: &facts
      properties: {customer: {type: string}}
      required: [customer]
    rules:
      - {id: ceiling, deny: args.amount > 200}
      - {id: large, approval: args.amount >= 50}
      - {id: small, allow: args.amount < 50}
    limits:
      - {id: order, per: [resource], sum: args.amount, max: 90, window: forever}
      - {id: customer, per: [facts.customer], sum: args.amount, max: 100, window: 30d}
    approval: {roles: [supervisor]}

  refund_twice_approved:
    mode: propose
    agents: [support-agent]
    roles: [support]
    resource: orders/{order}
    args: *args
    rules: [{id: always, approval: true}]
    approval: {roles: [supervisor], count: 2}

  payout:
    mode: auto
    reversible: true
    executor: bank
    agents: [support-agent]
    roles: [support]
    resource: orders/{order}
    args: *args
    facts: *facts
    rules: [{id: any, allow: true}]
    limits:
      - {id: payouts, per: [facts.customer], sum: args.amount, max: 100, window: 30d}

  hurried:
    mode: auto
    reversible: true
    agents: [support-agent]
    roles: [support]
    resource: orders/{order}
    lease: 1s
    args: *args
    rules: [{id: any, allow: true}]
    limits: [{id: hurried, per: [agent], max: 100, window: 1h}]
