# An agent that acts for no user may move a price by at most 10% in any 24 hours.
policy: pricing
version: 1

constants:
  daily_percent: 10
  highest_price: 10000

capabilities:
  set_price:
    description: Set a product's price, by at most {daily_percent}% a day.
    effect: write
    mode: auto
    reversible: true
    agents: [pricing-agent]
    unattended: true
    resource: products/{sku}
    args:
      properties:
        sku: {type: string, pattern: "^[A-Z]{3}-[0-9]{4}$"}
        price: {type: number, exclusiveMinimum: 0, maximum: highest_price, multipleOf: 0.01}
      required: [sku, price]
    public: [sku, price]
    card:
      title: Change the price of {args.sku}
      changes:
        - {name: Price, old: facts.price, new: args.price}
    facts:
      properties:
        price: {type: number}
        price_a_day_ago: {type: number}
        cost: {type: number}
        # When a person has fixed the price, until when.
        pinned_until: {type: string, format: date-time}
      required: [price, price_a_day_ago, cost]
    rules:
      - id: below-cost
        deny: args.price < facts.cost
        message: This price is too low.
      - id: pinned
        deny: has(facts.pinned_until) && now < facts.pinned_until
        message: A person has fixed this price for now.
      - id: any-product
        allow: true
    limits:
      # A rule sees one move. The limit adds them up, so small steps cannot walk further.
      - id: daily-move
        per: [resource]
        sum: "args.price > facts.price ? args.price - facts.price : facts.price - args.price"
        max: facts.price_a_day_ago * daily_percent / 100
        window: 24h
        message: A price moves by at most {daily_percent}% in 24 hours, counting every step.
      # The most that a misled agent can disturb, over all products.
      - id: agent-moves
        per: [agent]
        sum: "args.price > facts.price ? args.price - facts.price : facts.price - args.price"
        max: 2000
        window: 24h
      - {id: agent-rate, per: [agent], max: 50, window: 1m}
