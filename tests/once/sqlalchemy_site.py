"""A WSGI application for gunicorn, which writes through SQLAlchemy's ORM until it is killed."""

import os

from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import writgate
import writgate.sqlalchemy
from once.bank import UNLUCKY
from once.fate import Gate, fate
from once.hosts import sessions_for
from python.rig import USER


class Model(DeclarativeBase):
    pass


class Credit(Model):
    __tablename__ = "credits"
    note: Mapped[str] = mapped_column(primary_key=True)
    amount: Mapped[int]


sessions = sessions_for(os.environ["BANK_DATABASE"], is_async=False)
database = writgate.sqlalchemy.Database(sessions)
database.create_table()
with sessions() as rehearsal:  # rolled back; it spares each worker compiling the statement
    rehearsal.add(Credit(note="", amount=0))
    rehearsal.flush()
sessions.kw["bind"].dispose()
gate = Gate("gate")


@gate.guard("credit", database=database)
def credit(account: int, amount: int, note: str, session: Session):
    session.add(Credit(note=note, amount=amount))
    session.commit()
    fate.reach("written")
    if amount == UNLUCKY:
        raise ValueError
    return {"note": note}


def application(environ, start_response):
    try:
        outcome = gate.submit(environ["wsgi.input"].read(), USER)
    except writgate.InDoubtError as error:
        outcome = error.outcome
    body = outcome.to_json()
    start_response(f"{outcome.http_status} Outcome", [("Content-Length", str(len(body)))])
    return [body]
