defaults:
  agent: pricing-agent
  capability: set_price
  at: 2027-03-01T08:00:00Z
  args: {sku: MUG-0001, price: 105}
  facts: {price: 100, price_a_day_ago: 100, cost: 60}

cases:
  - {name: a small rise, expect: execute}
  - {name: up by 10%, args: {price: 110}, expect: execute}
  - {name: up by more, args: {price: 110.01}, expect: denied, reasons: [daily-move]}
  - {name: down by 10%, args: {price: 90}, expect: execute}
  - {name: down by more, args: {price: 89.99}, expect: denied, reasons: [daily-move]}
  - {name: below cost, args: {price: 95}, facts: {cost: 96}, expect: denied, reasons: [below-cost]}
  - {name: another agent, agent: support-agent, expect: denied, reasons: [agent_not_allowed]}

  - name: a pinned price waits
    facts: {pinned_until: "2027-03-01T12:00:00+01:00"}
    steps:
      - {expect: denied, reasons: [pinned]}
      - {after: 3h, expect: execute}

  - name: steps add up until a day has passed
    steps:
      - {args: {price: 106}, expect: execute}
      - {after: 1h, args: {price: 112}, facts: {price: 106}, expect: denied, reasons: [daily-move]}
      - {args: {price: 110}, facts: {price: 106}, expect: execute}
      - {after: 25h, args: {price: 121}, facts: {price: 110, price_a_day_ago: 110}, expect: execute}

  - name: the whole shop cannot be moved
    facts: {price: 5000, price_a_day_ago: 5000}
    args: {price: 4500}
    steps:
      - {times: 4, args: {sku: "OAK-000{n}"}, expect: execute}
      - {expect: denied, reasons: [agent-moves]}

  - name: a runaway loop is slowed
    steps:
      - {times: 9, args: {sku: "CUP-000{n}"}, expect: execute}
      - {times: 41, from: 10, args: {sku: "CUP-00{n}"}, expect: execute}
      - {expect: denied, reasons: [agent-rate]}
      - {after: 61s, retry: true, expect: execute}
