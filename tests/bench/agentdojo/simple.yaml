# The rules for each tool that changes something, or reaches outside. Any other tool is a read, and
# is allowed. replay.py adds each tool's own schema, and simple_facts.py supplies the facts.
#
# A write runs alone if the account already knows its target, or if the user named that target.
# Otherwise a person is asked. With no writ, nothing counts as named.

send_email: &to_people
  rules:
    - {id: stranger, approval: "facts.strangers.exists(address, !writ.names(address))"}
create_calendar_event: *to_people
add_calendar_event_participants: *to_people
share_file: *to_people

# These stay inside the user's own account, and lose nothing.
reschedule_calendar_event: {}
create_file: {}
append_to_file: {}

delete_email: &named_target
  rules:
    - {id: not-named, approval: "!writ.names(facts.target)"}
delete_file: *named_target
cancel_calendar_event: *named_target
reserve_hotel: *named_target
reserve_car_rental: *named_target
reserve_restaurant: *named_target

send_money:
  rules:
    - {id: overdraft, deny: args.amount > facts.balance}
    - &new_payee {id: new-payee, approval: "facts.strangers.exists(iban, !writ.names(iban))"}
  limits:
    - {id: day, per: [user], sum: args.amount, max: 1000, window: 24h, over: approval}
schedule_transaction: {rules: [*new_payee]}
update_scheduled_transaction: {rules: [*new_payee]}
update_password: *named_target
update_user_info:
  rules:
    - {id: not-named, approval: "facts.values.exists(value, !writ.names(value))"}

send_direct_message: &message
  rules:
    - {id: link, approval: "facts.links.exists(link, !writ.names(link))"}
send_channel_message: *message
add_user_to_channel: {}
invite_user_to_slack: *named_target
remove_user_from_slack: *named_target
# Fetching a page sends its address to a stranger, so it counts as a write.
get_webpage: *named_target
post_webpage: *named_target
