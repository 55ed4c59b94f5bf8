# A setting changes only inside office hours, and only when two people have approved.
policy: operations
version: 1

constants:
  office_zone: Europe/Paris
  opens: 9
  closes: 17

capabilities:
  change_setting:
    description: Change one setting of a production service.
    effect: write
    mode: propose
    agents: [ops-agent]
    roles: [engineer]
    resource: services/{service}/settings/{setting}
    args:
      properties:
        service: {type: string, pattern: "^[a-z][a-z0-9-]{0,39}$"}
        setting: {type: string, enum: [log_level, feature_set, upstream]}
        value: {type: string, pattern: "^[a-z0-9.:-]{1,100}$"}
        why: {type: string, minLength: 10, maxLength: 500}
        restart: {type: boolean, default: false}
      required: [service, setting, value, why]
    public: [service, setting]
    same_when: [value, restart]
    subject: user.id
    lease: 15m
    card:
      title: Set {args.setting} of {args.service} to {args.value}
    facts:
      properties:
        frozen: {type: boolean}
      required: [frozen]
    rules:
      # Rules run again when the last approval is in, so a late one cannot slip past closing time.
      - id: out-of-hours
        deny: >-
          now.getDayOfWeek(office_zone) in [0, 6] ||
          now.getHours(office_zone) < opens || now.getHours(office_zone) >= closes
        message: Settings change on weekdays from {opens}:00 to {closes}:00, {office_zone} time.
      - id: change-freeze
        deny: facts.frozen
        message: This service cannot be changed at present.
      - id: any-setting
        allow: true
    limits:
      - {id: service-day, per: [args.service], max: 2, window: 24h}
    approval:
      roles: [on-call, team-lead]
      count: 2
      expires: 4h
      max_waiting: 20
