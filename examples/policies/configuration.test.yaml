defaults:
  agent: ops-agent
  capability: change_setting
  user: {id: u-31, roles: [engineer]}
  at: 2027-01-05T10:00:00+01:00  # a Tuesday
  args: {service: checkout, setting: log_level, value: debug, why: To trace the failed payments.}
  facts: {frozen: false}

cases:
  - name: two people approve
    steps:
      - {expect: needs_approval, reasons: [propose, any-setting]}
      - {approve: u-40, expect: needs_approval}
      - {approve: u-41, expect: execute}

  - {name: before opening, at: "2027-01-05T08:59:59+01:00", expect: denied, reasons: [out-of-hours]}
  - {name: at opening, at: "2027-01-05T09:00:00+01:00", expect: needs_approval}
  - {name: at closing, at: "2027-01-05T17:00:00+01:00", expect: denied, reasons: [out-of-hours]}
  - {name: on Saturday, at: "2027-01-09T10:00:00+01:00", expect: denied, reasons: [out-of-hours]}
  - {name: in summer time, at: "2027-07-06T07:00:00Z", expect: needs_approval}
  - {name: in a freeze, facts: {frozen: true}, expect: denied, reasons: [change-freeze]}

  - name: the second approval comes after closing
    at: 2027-01-05T16:30:00+01:00
    steps:
      - {expect: needs_approval}
      - {approve: u-40, expect: needs_approval}
      - {after: 1h, approve: u-41, expect: denied, reasons: [out-of-hours]}

  - name: nobody answers
    steps:
      - {expect: needs_approval}
      - {after: 5h, retry: true, expect: denied, reasons: [lapsed]}

  - name: two changes a day to a service
    steps:
      - {expect: needs_approval}
      - {approve: [u-40, u-41], expect: execute}
      - {args: {value: info}, expect: needs_approval}
      - {approve: [u-40, u-41], expect: execute}
      - {args: {value: warn}, expect: denied, reasons: [service-day]}
