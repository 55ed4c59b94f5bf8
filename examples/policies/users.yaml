# An agent may create a user with no role that the requesting user lacks.
policy: directory
version: 1

constants:
  known_roles: [viewer, editor, billing, manager, admin]
  company_domain: "@example.com"

capabilities:
  create_user:
    description: Create a user, with some of the requesting user's own roles.
    effect: write
    mode: auto
    reversible: true
    agents: [onboarding-agent]
    roles: [manager, admin]
    resource: users/{login}
    args:
      properties:
        login: {type: string, pattern: "^[a-z][a-z0-9]{2,31}$"}
        email: {type: string, format: email, maxLength: 254}
        full_name: {type: string, minLength: 1, maxLength: 200}
        roles:
          type: array
          items: {type: string, enum: known_roles}
          minItems: 1
          maxItems: 5
          uniqueItems: true
      required: [login, email, full_name, roles]
    public: [roles]
    same_when: []
    subject: args.login
    card:
      title: Create the user {args.login}, with the roles {args.roles}
    facts:
      properties:
        login_taken: {type: boolean}
      required: [login_taken]
    rules:
      - id: wider-rights
        deny: args.roles.exists(role, !(role in user.roles))
        message: Give only roles that the requesting user holds.
      - id: taken
        deny: facts.login_taken
        message: Choose another login.
      - id: new-admin
        approval: '"admin" in args.roles'
        message: A new admin needs the security team's approval.
      - id: outsider
        approval: '!args.email.endsWith(company_domain)'
        message: An address outside {company_domain} needs the security team's approval.
      - id: colleague
        allow: true
    limits:
      - {id: user-day, per: [user], max: 10, window: 24h, over: approval}
      - {id: agent-day, per: [agent], max: 50, window: 24h}
    approval:
      roles: [security]
