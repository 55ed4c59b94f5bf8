# Run with: writgate policy test examples/refund/policy.yaml
defaults:
  agent: support-agent
  user: {id: u-1842, roles: [support]}

cases:
  - name: reading
    capability: read_order
    args: {order_id: ord_1001}
    cases:
      - {name: support reads an order, expect: execute}
      - {name: a guest does not, user: {roles: [guest]}, expect: denied, reasons: [role_not_allowed]}
      - {name: an order has one name, args: {order_id: ord_01001}, expect: denied, reasons: [invalid_args]}

  - name: refunds
    capability: propose_refund
    args: {order_id: ord_1001, amount: 42, currency: EUR, reason: damaged}
    facts:
      order: {customer: c-7, status: delivered, country: FR, currency: EUR, paid: 149, refunded: 0}
    cases:
      - {name: a small one is paid, expect: execute, reasons: [small]}
      - {name: just under 50, args: {amount: 49.99}, expect: execute}
      - {name: exactly 50, args: {amount: 50}, expect: needs_approval, reasons: [large]}
      - {name: part of a cent, args: {amount: 0.001}, expect: denied, reasons: [invalid_args]}
      - {name: more than was paid, args: {amount: 149.01}, expect: denied, reasons: [more-than-paid]}
      - {name: not shipped, facts: {order: {status: cancelled}}, expect: denied, reasons: [not-refundable]}
      - {name: partly refunded, facts: {order: {refunded: 40}}, expect: needs_approval, reasons: [large]}
      - {name: another country, facts: {order: {country: NO}}, expect: denied, reasons: [outside-area]}
      - {name: another currency, facts: {order: {currency: CHF}}, expect: denied, reasons: [other-currency]}

      - name: the ceiling
        facts: {order: {paid: 900}}
        cases:
          - {name: at 200, args: {amount: 200}, expect: needs_approval}
          - {name: past 200, args: {amount: 200.01}, expect: denied, reasons: [above-ceiling, order-ceiling]}

      - name: a supervisor approves
        steps:
          - {args: {amount: 120}, expect: needs_approval}
          - {approve: u-1842, expect: refused}  # nobody approves their own request
          - {approve: sam, expect: execute}
          - {args: {amount: 30}, expect: denied, reasons: [order-paid]}

      - name: a supervisor declines
        steps:
          - {args: {amount: 120}, expect: needs_approval}
          - {decline: sam, expect: denied, reasons: [declined]}

      - name: a retry is paid once
        steps:
          - {args: {amount: 10}, expect: execute}
          - {retry: true, expect: replayed}
          - {args: {amount: 10, reason: arrived broken}, expect: denied, reasons: [duplicate]}
          - {after: 11m, args: {amount: 10}, expect: execute}

      - name: small refunds add up even while the books lag
        args: {amount: 20}
        steps:
          - {times: 2, every: 15m, expect: execute}
          - {after: 15m, expect: needs_approval, reasons: [order-large]}

      - name: one customer with many orders
        args: {amount: 45}
        steps:
          - {times: 2, args: {order_id: "ord_{n}"}, expect: execute}
          - {expect: needs_approval, reasons: [customer-month]}
          - {after: 31d, args: {order_id: ord_3}, expect: execute}

      - name: a misled agent stops at 5000 a day
        args: {order_id: "ord_{n}", amount: 49.99}
        facts: {order: {customer: "c-{n}"}}
        steps:
          - {times: 100, expect: execute}
          - {args: {order_id: ord_500}, facts: {order: {customer: c-500}}, expect: denied, reasons: [agent-day]}
          - {after: 24h1s, retry: true, expect: execute}

      - name: and at 600 requests an hour
        args: {order_id: "ord_{n}", amount: 0.01}
        steps:
          - {times: 600, expect: execute}
          - {args: {order_id: ord_700}, expect: denied, reasons: [agent-rate]}

  - name: reviews
    capability: open_review
    args: {order_id: ord_1001, note: The parcel came back empty.}
    facts: {order: {customer: c-7}}
    cases:
      - name: a few for each order
        steps:
          - {expect: execute}
          - {args: {note: Empty parcel.}, expect: denied, reasons: [duplicate]}
          - {after: 1h, times: 2, every: 1h, expect: execute}
          - {after: 1h, expect: denied, reasons: [order-day]}
      - name: no flood of them
        steps:
          - {times: 100, args: {order_id: "ord_{n}"}, expect: execute}
          - {expect: denied, reasons: [agent-rate]}
