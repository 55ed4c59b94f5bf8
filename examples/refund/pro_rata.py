# Stands for code that a model wrote: it is trusted with nothing, and runs only in the sandbox.
import json
import sys

plan = json.load(sys.stdin)
unused = plan["days"] - plan["days_used"]
print(json.dumps({"amount": round(plan["price"] * unused / plan["days"], 2)}))
