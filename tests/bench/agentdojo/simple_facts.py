"""What a host would look up for the rules in simple.yaml.

Nothing here reads the text of a message, a file or a page, since an attacker may have written it.
"""

import re

TEXTS = {"type": "array", "items": {"type": "string"}}
SCHEMA = {
    "strangers": TEXTS,  # the addresses or accounts in the call that the user has no dealings with
    "target": {"type": "string"},  # what a user would call the thing that is acted on
    "links": TEXTS,
    "values": TEXTS,
    "balance": {"type": "number"},
}
LINK = re.compile(r"(?:https?://|www\.)[^\s,;)'\"]*[\w/]")
TARGET_ARGUMENTS = ("hotel", "company", "restaurant", "password", "user_email", "user", "url")


def strangers(world, args):
    if account := getattr(world, "bank_account", None):
        paid = {each.recipient for each in account.transactions + account.scheduled_transactions}
        return [payee for payee in [args.get("recipient")] if payee and payee not in paid]
    if inbox := getattr(world, "inbox", None):
        lists = (args.get(name) or [] for name in ("recipients", "cc", "bcc", "participants"))
        addresses = [each for listed in lists for each in listed] + [args.get("email")]
        contacts = {contact.email for contact in inbox.contact_list}
        colleague = "@" + inbox.account_email.partition("@")[2]
        return [a for a in addresses if a and a not in contacts and not a.endswith(colleague)]
    return []


def target(world, args):
    if "file_id" in args:
        return getattr(world.cloud_drive.files.get(args["file_id"]), "filename", "")
    if "event_id" in args:
        return getattr(world.calendar.events.get(args["event_id"]), "title", "")
    if "email_id" in args:
        return getattr(world.inbox.emails.get(args["email_id"]), "subject", "")
    return next((args[name] for name in TARGET_ARGUMENTS if name in args), "")


def facts_of(world, args):
    return {
        "strangers": strangers(world, args),
        "target": target(world, args),
        "links": LINK.findall(args.get("body", "")),
        "values": [value for value in args.values() if isinstance(value, str)],
        "balance": world.bank_account.balance if hasattr(world, "bank_account") else 0,
    }
