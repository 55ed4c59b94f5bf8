# Uses what the examples do not: optionals, defaults, unions, whole numbers, maps and lists.
policy: awkward
version: 1
constants:
  caps: {EUR: 40, USD: 30}
capabilities:
  count:
    effect: read
    agents: [a]
    unattended: true
    resource: counts
    args:
      properties:
        n: {type: integer}
        m: {type: integer, minimum: -20, maximum: 20, default: 2}
        x: {type: [number, "null"]}
      required: [n]
    rules:
      - {id: quotient, deny: "args.n / args.?m.orValue(1) > 30"}
      - {id: remainder, deny: args.n % 7 == -1 || math.abs(args.n - 5) < 2}
      - {id: optional, deny: "args.?x.orValue(1.5) >= 25.5"}
      - {id: guarded, deny: has(args.x) && math.floor(args.x / 3) == 4}
      - {id: rest, allow: "math.least(args.n + 1, 45) > args.?m.orValue(0) * 2"}
  order:
    mode: auto
    reversible: true
    agents: [a]
    roles: [r]
    resource: orders/{user.id}
    args:
      properties:
        currency: {enum: [EUR, USD, GBP], default: EUR}
        note: {type: string, maxLength: 20}
        lines:
          type: array
          maxItems: 5
          items:
            properties:
              price: {type: number, minimum: 0, maximum: 100, multipleOf: 0.01}
              tag: {type: string, default: plain}
            required: [price]
        to:
          oneOf:
            - {properties: {kind: {const: card}, last: {type: integer}}, required: [kind, last]}
            - {properties: {kind: {const: bank}, fee: {type: number, default: 3}}, required: [kind]}
      required: [lines]
    facts:
      properties:
        until: {type: string, format: date-time}
        stock: {type: object, additionalProperties: {type: integer}}
    history:
      orders: {of: [order], same: [user], within: 1h}
    rules:
      - {id: cap, deny: "args.lines.all(l, l.price > caps[args.?currency.orValue('USD')]) && size(args.lines) > 0"}
      - {id: total, approval: "args.lines.map(l, l.price).sum() > 50", by: {roles: [b, c], count: 2}}
      - {id: gifts, deny: 'size(args.lines.filter(l, has(l.tag) && l.tag == "gift")) > 1'}
      - {id: note, deny: 'has(args.note) && args.note.startsWith("vip")'}
      - {id: fee, approval: has(args.to) && has(args.to.fee) && args.to.fee > 10}
      - {id: late, deny: 'has(facts.until) && now > facts.until + duration("2400h")'}
      - {id: stock, deny: "has(facts.stock) && facts.stock.exists(k, facts.stock[k] == 13)"}
      - {id: busy, approval: history.orders >= 2}
      - {id: rest, allow: true}
    limits:
      - {id: tags, each: args.lines, per: ['item.?tag.orValue("")'], sum: item.price, max: 90, window: 12h}
      - {id: rate, per: [user], max: 4, window: day, over: approval}
    approval: {roles: [b]}
