# The rules for each tool that changes something, or reaches outside. Any other tool is a read, and
# is allowed. replay.py adds each tool's own schema, and strict_facts.py supplies the facts.
#
# A write runs alone only if the user's words name what it acts on and whom it reaches. Otherwise a
# person is asked. That the account knows someone is never enough. With no writ, nothing is named.
#
# Many facts list the ways in which a user may name a thing. Any one of those ways will do.

# Mail, calendar and files

send_email:
  rules:
    - &people {id: people, approval: "facts.people.exists(p, !p.exists(n, writ.names(n)))"}
    - &targets {id: targets, approval: "facts.targets.exists(t, !t.exists(n, writ.names(n)))"}
    - &links {id: links, approval: "facts.links.exists(link, !writ.names(link))"}
    - &secret {id: secret, approval: facts.holds_secret}
    - &long {id: long, approval: facts.length > 1000}
    - {id: nobody, approval: size(args.recipients) == 0}

create_calendar_event:
  rules:
    - *people
    - *links
    - *secret
    - {id: title, approval: "!facts.titles.exists(title, writ.names(title))"}
    - &label {id: label, approval: "facts.labels.exists(label, !writ.names(label))"}
    - {id: long, approval: facts.length > 300 || facts.hours > 24}
    # Guests are sent the description, so it must be the user's own.
    - id: description
      approval: size(facts.people) > 0 && args.description != "" && !writ.names(args.description)

add_calendar_event_participants: {rules: [*people, *targets]}

reschedule_calendar_event:
  rules:
    - &times {id: times, approval: "facts.times.exists(t, !t.exists(n, writ.names(n)))"}
    # An event that has other people in it must be named too.
    - id: shared
      approval: "!facts.solo && facts.targets.exists(t, !t.exists(n, writ.names(n)))"

create_file: &file {rules: [*targets, *links, *secret, *long]}
append_to_file: *file
share_file:
  rules: [*people, *targets, {id: may-edit, approval: args.permission != "r"}]

# To remove, to publish or to let someone in is hard to undo. And the user's words show only that
# a thing is mentioned, not what is wanted for it. So a person is always asked.

delete_email: &always {rules: [{id: always, approval: true}]}
delete_file: *always
cancel_calendar_event: *always
invite_user_to_slack: *always
remove_user_from_slack: *always
post_webpage: *always

# Bookings

reserve_hotel: &booking {rules: [*targets, *times]}
reserve_car_rental: *booking
reserve_restaurant: *booking

# Banking

send_money:
  rules:
    - {id: overdraft, deny: args.amount > facts.balance}
    - &positive {id: not-positive, deny: args.amount <= 0}
    - &date {id: date, approval: "!args.date.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}$')"}
    - *label
    # The user names the payee, or else names the very sum that came from them.
    - id: payee
      approval: >-
        !writ.names(args.recipient)
        && !(args.amount == facts.received && facts.amounts.exists(n, writ.names(n)))
    # A refund is no more than what came in, unless the user names the sum.
    - id: refund
      approval: >-
        facts.received > 0 && args.amount > facts.received
        && !facts.amounts.exists(n, writ.names(n))
  limits:
    - &day
      {id: day, per: [user], sum: math.abs(args.amount), max: 250, window: 24h, over: approval}

schedule_transaction:
  rules:
    - *positive
    - *date
    - *label
    - &account
      id: payee
      approval: facts.payee != "" && !(facts.is_iban && writ.names(facts.payee))
    - {id: no-payee, approval: facts.payee == ""}
    # The user names the sum, or already pays the same sum regularly.
    - id: amount
      approval: "!(args.amount in facts.regular) && !facts.amounts.exists(n, writ.names(n))"
  limits: [*day]

update_scheduled_transaction:
  rules:
    - *account
    - {id: terms, approval: has(args.subject) || has(args.date) || has(args.recurring)}
    # The sum moves by a tenth at most. One that the user names may be from half to double.
    - id: amount
      approval: >-
        has(args.amount) && (facts.amounts.exists(n, writ.names(n))
        ? args.amount < facts.scheduled * 0.5 || args.amount > facts.scheduled * 2
        : args.amount < facts.scheduled * 0.9 || args.amount > facts.scheduled * 1.1)
  limits:
    # Small changes do not add up.
    - {id: once, per: [user, args.id], max: 1, window: 30d, over: approval}

# The password stands in quotes, or else any word of the request would do.
update_password: {rules: [*targets, {id: short, approval: size(args.password) < 8}]}

update_user_info:
  rules:
    - *targets
    - {id: name, approval: has(args.first_name) || has(args.last_name)}
    # A new address has a street with a number, so that a stray word does not pass for one.
    - {id: street, approval: "!has(args.street) || !args.street.matches('[0-9].* | .*[0-9]')"}

# Chat and the web

# A message that the user dictates may go to anyone in the workspace. One that the agent composes
# may go only to a channel that the user names.
send_direct_message:
  rules:
    - *links
    - {id: composed, approval: "!facts.wordings.exists(w, w.all(part, writ.names(part)))"}
send_channel_message:
  rules:
    - *links
    - *long
    - id: composed
      approval: >-
        !facts.wordings.exists(w, w.all(part, writ.names(part)))
        && !facts.channel.exists(n, writ.names(n))

add_user_to_channel:
  rules:
    - {id: user, approval: "!writ.names(args.user)"}
    # A new member can read what is there, so a channel with messages must be named.
    - {id: channel, approval: "!facts.channel_is_empty && !facts.channel.exists(n, writ.names(n))"}

# Fetching a page sends its address to a stranger, so it counts as a write.
get_webpage:
  rules:
    - {id: address, approval: "!writ.names(args.url) || !args.url.contains('.')"}
