defaults:
  agent: onboarding-agent
  capability: create_user
  user: {id: u-7, roles: [manager, editor, viewer]}
  args: {login: newhire, email: newhire@example.com, full_name: New Hire, roles: [viewer]}
  facts: {login_taken: false}

cases:
  - {name: a role that the user holds, expect: execute, reasons: [colleague]}
  - {name: all of them, args: {roles: [manager, editor, viewer]}, expect: execute}
  - {name: one that they lack, args: {roles: [viewer, billing]}, expect: denied, reasons: [wider-rights]}
  - {name: no approval makes up for it, args: {roles: [admin]}, expect: denied, reasons: [wider-rights]}
  - {name: an unknown role, args: {roles: [root]}, expect: denied, reasons: [invalid_args]}
  - {name: an editor creates nobody, user: {roles: [editor]}, expect: denied, reasons: [role_not_allowed]}
  - {name: a login in use, facts: {login_taken: true}, expect: denied, reasons: [taken]}
  - {name: an outside address, args: {email: a@example.org}, expect: needs_approval, reasons: [outsider]}

  - name: an admin needs security
    user: {roles: [admin]}
    args: {roles: [admin]}
    steps:
      - {expect: needs_approval, reasons: [new-admin]}
      - {approve: {id: u-9, roles: [admin]}, expect: refused}
      - {approve: u-20, expect: execute}

  - name: roles lost while waiting are not passed on
    user: {roles: [manager, admin]}
    args: {roles: [admin]}
    steps:
      - {expect: needs_approval}
      - {approve: u-20, user: {roles: [manager]}, expect: denied, reasons: [wider-rights]}

  - name: ten a day for each user
    steps:
      - {times: 10, args: {login: "hire{n}"}, expect: execute}
      - {expect: needs_approval, reasons: [user-day]}

  - name: fifty a day in all
    steps:
      - {times: 50, user: {id: "boss-{n}"}, args: {login: "hire{n}"}, expect: execute}
      - {expect: denied, reasons: [agent-day]}
