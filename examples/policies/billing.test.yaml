defaults:
  agent: billing-agent
  tenant: acme

cases:
  - name: credits
    capability: credit
    user: {id: u-1, roles: [support]}
    args: {invoice: 1001, amount: 20}
    facts: {customer: c-7, age_hours: 30}
    cases:
      - {name: a small one, expect: execute, reasons: [rest]}
      - {name: an old invoice, facts: {age_hours: 8761}, expect: denied, reasons: [too-old]}
      - {name: the host names no tenant, tenant: null, expect: error}

      - name: above 200, a supervisor and two people from finance
        args: {amount: 300}
        steps:
          - {expect: needs_approval, reasons: [supervised, finance]}
          - {approve: sam, expect: needs_approval}
          - {approve: {id: fay, roles: [finance]}, expect: needs_approval}
          - {approve: {id: gil, roles: [finance], tenant: globex}, expect: refused}
          - {approve: {id: finn, roles: [finance]}, expect: execute}

      - name: an approval covers the customer, and not the invoice's age
        args: {amount: 60}
        steps:
          - {expect: needs_approval}
          - {approve: sam, facts: {customer: c-8}, expect: needs_approval, changed: [facts.customer]}
          - {approve: sam, facts: {age_hours: 31}, expect: execute}

      - name: a cancelled one stays cancelled
        args: {amount: 60}
        steps:
          - {expect: needs_approval}
          - {cancel: agent, expect: denied, reasons: [cancelled]}
          - {approve: sam, expect: refused}

      - name: each tenant has its own invoices
        args: {amount: 50}
        steps:
          - {expect: execute}
          - {expect: denied, reasons: [duplicate]}
          - {tenant: globex, expect: execute}

      - {name: more than a month's goodwill, args: {amount: 1000.01}, expect: denied, reasons: [goodwill]}

  - name: credits and payouts share a calendar month
    at: 2027-01-31T23:00:00+01:00
    capability: credit
    user: {id: u-1, roles: [support]}
    args: {amount: 50}
    facts: {customer: c-7, age_hours: 30}
    steps:
      - {times: 12, args: {invoice: "{n}"}, expect: execute}
      - capability: payout
        user: {id: c-7, roles: [customer]}
        writ: {words: Pay out my goodwill}
        args: {amount: 600}
        expect: denied
        reasons: [goodwill]
      - {at: "2027-02-01T00:00:00+01:00", retry: true, expect: execute}

  - name: payouts
    capability: payout
    user: {id: c-7, roles: [customer]}
    args: {amount: 100}
    writ: {words: Pay out my goodwill}
    cases:
      - {name: only with a writ, writ: null, expect: denied, reasons: [writ]}

      - name: no more than the writ grants
        writ: {grant: {payout: {total: {amount: 150}}}}
        steps:
          - {expect: execute}
          - {args: {amount: 60}, expect: denied, reasons: [writ]}
          - {args: {amount: 50}, expect: execute}

      - name: not within a day of a bank change, which the customer confirms
        steps:
          - {capability: change_bank, args: {iban: FR1420041010050500013M02606}, expect: needs_approval}
          - {approve: {id: sam, roles: [supervisor]}, expect: refused}
          - {confirm: true, expect: execute, reasons: [confirm]}
          - {after: 23h, expect: denied, reasons: [cooling-off]}
          - {user: {id: c-8}, expect: execute}
          - {after: 1h1s, expect: execute}

      - name: one that never ends is handed out again
        steps:
          - {finish: never, expect: execute}
          - {after: 6m, retry: true, expect: execute}
          - {retry: true, expect: replayed}

      - name: the agent's day spans all tenants
        args: {amount: 1000}
        steps:
          - {times: 50, tenant: "t-{n}", expect: execute}
          - {expect: denied, reasons: [agent-day]}

  - name: a bank account goes back to the first, three times a day
    capability: change_bank
    user: {id: c-7, roles: [customer]}
    args: {iban: FR1420041010050500013M02606}
    steps:
      - {expect: needs_approval}
      - {confirm: true, expect: execute}
      - {args: {iban: DE89370400440532013000}, expect: needs_approval}
      - {confirm: true, expect: execute}
      - {expect: needs_approval}
      - {confirm: true, expect: execute}
      - {args: {iban: DE89370400440532013000}, expect: denied, reasons: [rate]}

  - name: prices
    capability: set_prices
    user: {id: u-2, roles: [pricing]}
    args: {items: [{sku: s1, price: 105}, {sku: s2, price: 19}]}
    facts: {prices: {s1: 100, s2: 20}}
    cases:
      - {name: small moves, expect: execute}
      - name: one big move among them
        args: {items: [{sku: s1, price: 105}, {sku: s2, price: 17}]}
        expect: needs_approval
        reasons: [big-move]
      - name: each price moves once a day
        steps:
          - {expect: execute}
          - {args: {items: [{sku: s3, price: 5}]}, facts: {prices: {s3: 5.1}}, expect: execute}
          - {args: {items: [{sku: s2, price: 18}]}, expect: needs_approval, reasons: [once-a-day]}
