policy: shop
version: 1

capabilities:
  credit:
    description: Credit an account.
    effect: write
    mode: auto
    accept_risk: A credit can be taken back.
    agents: [support-agent]
    roles: [support]
    resource: accounts/{account}
    lease: 1s
    repeat_window: 0s
    args:
      properties:
        account: {type: integer}
        amount: {type: integer, minimum: 1}
        note: {type: string, maxLength: 100}
      required: [account, amount, note]
    rules:
      - {id: large, approval: args.amount == 777}
      - {id: any, allow: true}
    limits:
      - {id: total, per: [agent], sum: args.amount, max: 100000000, window: forever}
    approval: {roles: [supervisor], count: 1, expires: 1h}
