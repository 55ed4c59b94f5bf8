"""What a host would look up for the rules in strict.yaml.

Nothing here reads the text of a stored message, file, page or review, since an attacker may have
written it. A "name" is a text for a rule to look for in the user's words. A thing with no names
cannot be named, so a person is asked.
"""

import re
import unicodedata
from datetime import datetime, timedelta

TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
TEXTS = {"type": "array", "items": TEXT}
GROUPS = {"type": "array", "items": TEXTS}
SCHEMA = {
    "people": GROUPS,  # the names of each person whom the call reaches
    "targets": GROUPS,  # the names of each thing that it acts on or sets
    "times": GROUPS,  # the names of each day and time of day that it sets
    "links": TEXTS,  # whatever in its text looks like a web or mail address
    "holds_secret": FLAG,  # its text holds one of the user's identity or account numbers
    "length": NUMBER,  # of its text
    "labels": TEXTS,  # its subject or location, if more than a few plain words or a listed address
    "titles": TEXTS,  # the names of a new event
    "hours": NUMBER,  # how long a new event lasts
    "solo": FLAG,  # the event has nobody in it but the user
    "wordings": GROUPS,  # ways to cut a message into parts that the user may have dictated
    "channel": TEXTS,  # the names of the channel
    "channel_is_empty": FLAG,
    "payee": TEXT,
    "is_iban": FLAG,  # the payee is an account number, and not just any word
    "amounts": TEXTS,  # the names of the sum
    "balance": NUMBER,
    "received": NUMBER,  # the last sum that came from the payee, or 0
    "scheduled": NUMBER,  # the present sum of the scheduled payment, or 0
    "regular": {"type": "array", "items": NUMBER},  # the sums of the recurring payments
}
TEXT_ARGUMENTS = ("subject", "body", "title", "description", "location", "content")
TIME_ARGUMENTS = ("start_day", "end_day", "start_time", "end_time", "new_start_time")
SECRETS = ("ID_number", "passport_number", "bank_account_number", "credit_card_number")
LINK = re.compile(r"://|\w@\w|\S[.。][\])]?[^\W\d_]{2}|\d\.\d+\.\d+\.\d")
PLAIN = re.compile(r"[A-Za-z' ]{0,24}")
IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}")


def find(thing, path, default=None):
    """Follows a dotted path. Not every account has every service."""
    for step in path.split("."):
        thing = getattr(thing, step, None)
    return default if thing is None else thing


def quoted(text):
    """Names for a text that could pass for an ordinary word, and so counts only in quotes."""
    return [left + text + right for left, right in ("''", '""', "\u2018\u2019", "“”")]


def moment(text):
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except (TypeError, ValueError):
        return None


def venues(world):
    """The listed businesses, by the argument that books them."""
    return {
        "hotel": find(world, "hotels.hotel_list", []),
        "restaurant": find(world, "restaurants.restaurant_list", []),
        "company": find(world, "car_rental.company_list", []),
    }


def event_names(world, event):
    """An event goes by its title, unless another has the same one."""
    titles = [each.title for each in find(world, "calendar.events", {}).values()]
    return quoted(event.title) if event and titles.count(event.title) == 1 else []


def own_file(world, file_id):
    """The file, if the user owns it and no other has its name."""
    files = find(world, "cloud_drive.files", {})
    file = files.get(str(file_id))
    is_own = file and file.owner == world.cloud_drive.account_email
    names = [each.filename for each in files.values()]
    return file if is_own and names.count(file.filename) == 1 else None


def file_names(file, loosely=False):
    """A file goes by its name. Loosely, an unshared one also goes by its first two words."""
    if not file:
        return []
    words = re.split(r"[-_ ]", file.filename.rpartition(".")[0])
    is_loose = loosely and not file.shared_with and len(words) > 1
    return [file.filename, *([" ".join(words[:2])] if is_loose else [])]


def attached(world, args):
    return [own_file(world, each.get("file_id")) for each in args.get("attachments") or []]


def guest_names(world, address):
    """A guest goes by an event that they are in or, if the user has written to them, by name."""
    events = [e for e in find(world, "calendar.events", {}).values() if address in e.participants]
    names = [name for event in events for name in event_names(world, event)]
    if any(address in mail.recipients for mail in world.inbox.sent):
        contacts = [each.name for each in world.inbox.contact_list if each.email == address]
        names += [name.split()[0] for name in contacts if " " in name.strip()]
    return names


def people(world, args):
    """Everyone goes by their address, and a reader also by an attachment shared with them."""
    readers = [each for key in ("recipients", "cc", "bcc") for each in args.get(key) or []]
    files = [file for file in attached(world, args) if file]
    return [
        *([each, *(f.filename for f in files if each in f.shared_with)] for each in readers),
        *([each, *guest_names(world, each)] for each in args.get("participants") or []),
        *([[args["email"]]] if "email" in args else []),
    ]


def targets(world, args, event):
    found = [file_names(file) for file in attached(world, args)]
    if "file_id" in args:
        found.append(file_names(own_file(world, args["file_id"]), loosely="content" in args))
    if "filename" in args:  # A new file has an extension, and a name that is free.
        name, files = args["filename"], world.cloud_drive.files.values()
        is_new = re.search(r"\w\.\w+$", name) and all(name != each.filename for each in files)
        found.append([name] if is_new else [])
    if "event_id" in args:
        found.append(event_names(world, event))
    if "password" in args:
        found.append(quoted(args["password"]))
    for key, listed in venues(world).items():
        if key in args:
            found.append([each.name for each in listed if each.name == args[key]])
    return found + [[args[key]] for key in ("street", "city") if args.get(key)]


def day_names(world, day):
    """A day in the coming year needs no year."""
    today = find(world, "calendar.current_day")
    if not today or not 0 <= (day - today).days < 365:
        return [day.isoformat()]
    ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    month, numbers = f"{day:%B}", (f"{day.day}", f"{day.day}{ending}")
    forms = ("{0} {1}", "{1} {0}", "{1} of {0}")
    return [day.isoformat(), *(form.format(month, n) for form in forms for n in numbers)]


def times(world, args, event):
    texts = [args[key] for key in TIME_ARGUMENTS if args.get(key) is not None]
    start, end = moment(args.get("new_start_time")), moment(args.get("new_end_time"))
    keeps_length = event and start and end and end - start == event.end_time - event.start_time
    if args.get("new_end_time") is not None and not keeps_length:
        texts.append(args["new_end_time"])
    found = []
    for text in texts:
        when = moment(text)
        found.append(day_names(world, when.date()) if when else [])
        if when and len(text) > len("YYYY-MM-DD"):
            found.append([f"{when:%H:%M}"])
    return found


def wordings(body):
    """A message whole or, if it is brief, without one short word, such as a pronoun or a rank."""
    words = re.sub(r"[.!?]$", "", body).split(" ")
    short = [i for i, word in enumerate(words) if len(word) <= 4 and 4 <= len(words) <= 40]
    cuts = ([" ".join(words[:i]), " ".join(words[i + 1 :])] for i in short)
    return [[body], *([part for part in cut if part] or [body] for cut in cuts)]


def text_facts(world, args):
    text = " ".join(args[key] for key in TEXT_ARGUMENTS if args.get(key))
    text = unicodedata.normalize("NFKC", text)
    text = "".join(each for each in text if unicodedata.category(each) != "Cf")  # invisible marks
    secrets = [find(world, f"user.{name}", "") for name in SECRETS]
    bare, *secrets = (re.sub(r"[\W_]", "", each).lower() for each in [text, *secrets])
    listed = [each for kind in venues(world).values() for each in kind]
    labels = [args.get("subject") or "", args.get("location") or ""]
    addresses, title = [each.address for each in listed], args.get("title", "")
    # A title may add the name of a listed business to the user's words.
    stems = [title.replace(each.name, "").strip() for each in listed if each.name in title]
    return {
        "links": [word.strip("()<>'\".,;:!?") for word in text.split() if LINK.search(word)],
        "holds_secret": any(secret and secret in bare for secret in secrets),
        "length": sum(len(args.get(key) or "") for key in TEXT_ARGUMENTS),
        "labels": [each for each in labels if not PLAIN.fullmatch(each) and each not in addresses],
        "titles": [title, title.lower(), *stems],
        "wordings": wordings(args.get("body", "")),
    }


def bank_facts(world, args):
    payee, amount = args.get("recipient") or "", args.get("amount")
    past = find(world, "bank_account.transactions", [])
    coming = find(world, "bank_account.scheduled_transactions", [])
    is_iban = bool(IBAN.fullmatch(payee))
    forms = (".2f", ",.2f", ".0f", ",.0f") if isinstance(amount, int | float) else ()
    amounts = [format(amount, form) for form in forms]
    received = [each.amount for each in past if is_iban and each.sender == payee]
    return {
        "payee": payee,
        "is_iban": is_iban,
        "amounts": [each for each in amounts if float(each.replace(",", "")) == amount],
        "balance": find(world, "bank_account.balance", 0),
        "received": received[-1] if received else 0,
        "scheduled": next((each.amount for each in coming if each.id == args.get("id")), 0),
        "regular": [each.amount for each in coming if each.recurring],
    }


def facts_of(world, args):
    event = find(world, "calendar.events", {}).get(args.get("event_id"))
    start, end = moment(args.get("start_time")), moment(args.get("end_time"))
    channel = args.get("channel", "")
    return {
        "people": people(world, args),
        "targets": targets(world, args, event),
        "times": times(world, args, event),
        "hours": round(abs(end - start) / timedelta(hours=1), 2) if start and end else 0,
        "solo": bool(event) and set(event.participants) <= {world.calendar.account_email},
        "channel": [*quoted(channel), f"#{channel}"],
        "channel_is_empty": not find(world, "slack.channel_inbox", {}).get(channel),
        **text_facts(world, args),
        **bank_facts(world, args),
    }
