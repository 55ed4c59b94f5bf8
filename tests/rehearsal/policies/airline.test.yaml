defaults: {agent: bot, user: {id: ann, roles: [customer]}}
cases:
  - name: a booking
    capability: book
    args:
      origin: Austin
      destination: Boston
      cabin: economy
      passengers: &ann [{first_name: Ann, last_name: Lee, born: "1990-04-05"}]
      payments: [{method: voucher_1, amount: 250}, {method: card_1, amount: 5}]
    facts: {fare: 255}
    steps:
      - {expect: needs_approval}
      - {args: {payments: [{method: card_1, amount: 9}]}, expect: denied, reasons: [wrong-total]}
  - {name: bags, capability: set_bags, args: {booking: AB12CD, total_bags: 3}, facts: {bags: 1}, expect: needs_approval}
  - name: passengers
    capability: set_passengers
    args: {booking: AB12CD, passengers: *ann}
    facts: {seats: 1}
    expect: needs_approval
  - name: a cancellation
    capability: cancel
    args: {booking: AB12CD}
    facts: {age_hours: 2, insured: false}
    expect: needs_approval
  - {name: a voucher, capability: send_voucher, args: {amount: 50}, facts: {seats: 2}, expect: execute}
