defaults: {agent: bot, user: {id: ann, roles: [customer]}}
cases:
  - name: a cancellation, after reading the order
    capability: cancel_order
    args: {order_id: "#W0000001", reason: mistake}
    facts: &pending {owner: ann, status: pending, total: 80}
    steps:
      - {expect: denied, reasons: [unread]}
      - &read {capability: get_order, args: {order_id: "#W0000001"}, expect: execute}
      - {after: 1m, facts: {owner: bob}, expect: denied, reasons: [not-theirs]}
      - {expect: needs_approval}
      - {confirm: true, expect: execute}
  - name: another address for an order
    capability: change_order_address
    args: {order_id: "#W0000001", street: 1 Elm Street, city: Austin, country: USA, zip: "73301"}
    facts: *pending
    steps: [*read, {expect: needs_approval}]
  - name: an exchange
    capability: exchange_items
    args:
      order_id: "#W0000001"
      item_ids: ["1000000001", "1000000002"]
      new_item_ids: ["2000000001", "2000000002"]
      payment_method_id: card_1
    facts: *pending
    steps:
      - {expect: needs_approval}
      - {args: {item_ids: ["1000000003"]}, expect: denied, reasons: [unpaired]}
  - name: a move
    capability: change_user_address
    args: {street: 1 Elm Street, city: Austin, country: USA, zip: "73301"}
    expect: needs_approval
  - {name: a comment, capability: leave_comment, args: {comment: It came late.}, expect: execute}
