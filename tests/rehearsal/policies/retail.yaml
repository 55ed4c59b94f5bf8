# A shop's customer service, with the kinds of tool that agent benchmarks have. It has no hole.
policy: retail
version: 1
schemas:
  order: {type: string, pattern: "^#W[0-9]{7}$"}
  text: {type: string, maxLength: 100}
  items: {type: array, minItems: 1, maxItems: 10, items: {type: string, pattern: "^[0-9]{10}$"}}
capabilities:
  get_order:
    <<: &served {agents: [bot], roles: [customer], resource: "orders/{order_id}"}
    effect: read
    args: {properties: {order_id: {$ref: "#/schemas/order"}}, required: [order_id]}
    rules: [{id: any, allow: true}]
  cancel_order:
    <<: &on-an-order
      <<: *served
      mode: auto
      accept_risk: The customer confirms.
      facts:
        properties: {owner: {type: string}, status: {type: string}, total: {type: number}}
        required: [owner, status, total]
      history: {reads: {of: [get_order], same: [resource, user], within: 30m}}
      limits: [{id: rate, per: [user], max: 20, window: day}]
    args:
      properties: {order_id: {$ref: "#/schemas/order"}, reason: {enum: [not needed, mistake]}}
      required: [order_id, reason]
    rules: &while-pending
      - &own {id: not-theirs, deny: facts.owner != user.id}
      - {id: unread, deny: history.reads == 0}
      - {id: not-pending, deny: facts.status != "pending"}
      - &confirm {id: confirm, approval: true, by: user}
  change_order_address:
    <<: *on-an-order
    args:
      properties:
        <<: &address
          street: {$ref: "#/schemas/text"}
          city: {$ref: "#/schemas/text"}
          country: {$ref: "#/schemas/text"}
          zip: {$ref: "#/schemas/text"}
        order_id: {$ref: "#/schemas/order"}
      required: [order_id, street, city, country, zip]
    rules: *while-pending
  exchange_items:
    <<: *on-an-order
    args:
      properties:
        order_id: {$ref: "#/schemas/order"}
        item_ids: {$ref: "#/schemas/items"}
        new_item_ids: {$ref: "#/schemas/items"}
        payment_method_id: {$ref: "#/schemas/text"}
      required: [order_id, item_ids, new_item_ids, payment_method_id]
    rules:
      - *own
      - {id: unpaired, deny: size(args.item_ids) != size(args.new_item_ids)}
      - *confirm
  change_user_address:
    <<: &on-the-user
      <<: *served
      mode: auto
      reversible: true
      resource: users/{user.id}
      limits: [{id: rate, per: [user], max: 20, window: day}]
    args: {properties: *address, required: [street, city, country, zip]}
    rules: [*confirm]
  leave_comment:
    <<: *on-the-user
    args: {properties: {comment: {$ref: "#/schemas/text"}}, required: [comment]}
    rules: [{id: any, allow: true}]
