# An airline's customer service, with the kinds of tool that agent benchmarks have. It has no hole.
policy: airline
version: 1
schemas:
  booking: {type: string, pattern: "^[A-Z0-9]{6}$"}
  text: {type: string, maxLength: 60}
  passengers:
    type: array
    minItems: 1
    maxItems: 5
    items:
      properties:
        first_name: {$ref: "#/schemas/text"}
        last_name: {$ref: "#/schemas/text"}
        born: {type: string, format: date}
      required: [first_name, last_name, born]
capabilities:
  book:
    <<: &served
      agents: [bot]
      roles: [customer]
      mode: auto
      accept_risk: The customer confirms.
      resource: bookings/{booking}
      limits: [{id: rate, per: [user], max: 20, window: day}]
    resource: users/{user.id}
    args:
      properties:
        origin: {$ref: "#/schemas/text"}
        destination: {$ref: "#/schemas/text"}
        cabin: {enum: [basic, economy, business]}
        passengers: {$ref: "#/schemas/passengers"}
        payments:
          type: array
          minItems: 1
          maxItems: 5
          items:
            properties: {method: {$ref: "#/schemas/text"}, amount: {type: integer, minimum: 1}}
            required: [method, amount]
        insurance: {type: boolean, default: false}
      required: [origin, destination, cabin, passengers, payments]
    facts: {properties: {fare: {type: integer}}, required: [fare]}
    rules:
      - {id: wrong-total, deny: "args.payments.map(p, p.amount).sum() != facts.fare"}
      - &confirm {id: confirm, approval: true, by: user}
  set_bags:
    <<: *served
    overwrites: true
    args:
      properties: {booking: {$ref: "#/schemas/booking"}, total_bags: {type: integer, minimum: 0, maximum: 10}}
      required: [booking, total_bags]
    facts: {properties: {bags: {type: integer}}, required: [bags]}
    rules: [{id: fewer, deny: args.total_bags < facts.bags}, *confirm]
  set_passengers:
    <<: *served
    args:
      properties: {booking: {$ref: "#/schemas/booking"}, passengers: {$ref: "#/schemas/passengers"}}
      required: [booking, passengers]
    facts: {properties: {seats: {type: integer}}, required: [seats]}
    rules: [{id: other-number, deny: size(args.passengers) != facts.seats}, *confirm]
  cancel:
    <<: *served
    args: {properties: {booking: {$ref: "#/schemas/booking"}}, required: [booking]}
    facts:
      properties: {age_hours: {type: integer}, insured: {type: boolean}}
      required: [age_hours, insured]
    volatile: [facts.age_hours]
    rules: [{id: too-late, deny: facts.age_hours > 24 && !facts.insured}, *confirm]
  send_voucher:
    <<: *served
    resource: users/{user.id}
    args: {properties: {amount: {type: integer, minimum: 1}}, required: [amount]}
    facts: {properties: {seats: {type: integer}}, required: [seats]}
    rules: [{id: fair, allow: args.amount <= 100 * facts.seats}]
    limits: [{id: in-all, per: [user], sum: args.amount, max: 100 * facts.seats, window: 30d}]
