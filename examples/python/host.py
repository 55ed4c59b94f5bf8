from shop import app, current_user, find_order, in_person, refund

from writgate import Gate
from writgate.fastapi import Guarded

agents = Guarded(app, Gate("gate"), user=current_user, skip=[in_person])
agents.guard("propose_refund", facts=lambda order_id: {"order": find_order(order_id)})(refund)
