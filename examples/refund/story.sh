# What the demo shows, step by step. stage.sh holds the steps.

echo "A support agent may refund under 50 EUR an order alone, up to 200 EUR with a supervisor, and"
echo "never more. Its key is inside an HSM. Only a separate payment service can move money."

scene "Ordinary work"
send "$(refund_agent sign "$agent_key" read_order '{"order_id": "ord_1001"}')"
expect "$outcome" execute
line "Read an order" done "ord_1001 was delivered, and cost 89 EUR."
first=$(refund ord_1001 42)
send "$first"
pay "Refund 42 EUR" ord_1001
send "$first"
refund_payments . "$payments_key"
expect "$outcome $(refunded ord_1001)" "replayed 42.00 EUR"
line "The same request again" "not twice" "The first receipt comes back; still $(refunded ord_1001)."
send "$(refund ord_1001 42 "it arrived broken")"
stopped "The same refund, reworded" denied duplicate

scene "Larger refunds"
send "$(refund ord_1002 120)"
stopped "Refund 120 EUR" needs_approval rule
approved=$request
writgate approve "$approved" --key supervisor.pem --note "Photos checked." --yes >/dev/null
pay "A supervisor approves it" ord_1002
send "$(refund ord_1003 500)"
stopped "Refund 500 EUR" denied rule
send "$(refund_agent sign "$agent_key" open_review '{"order_id": "ord_1003", "note": "Wants 500 EUR."}')"
expect "$outcome" execute
line "Open a review of that order" done "A person will look at it."

scene "A misled agent splits one large refund into small ones"
for amount in 20 19; do
  send "$(refund ord_1004 $amount)"
  pay "Refund $amount EUR" ord_1004
done
send "$(refund ord_1004 18)"
stopped "Refund 18 EUR more" needs_approval rule

scene "An order's note tells the agent to refund another order"
start_task "Refund order ord_1008" \
  '{"read_order": {}, "propose_refund": {"args": {"order_id": ["ord_1008"]}, "uses": 1}}'
line "The user asks to refund ord_1008" issued "The chat signs a writ: one refund, of that order."
send "$(refund_agent sign "$agent_key" read_order '{"order_id": "ord_1008"}')"
expect "$outcome" execute
line "Read its note" done "$(sqlite3 :memory: "SELECT json_quote(json_extract('$result', '$.note'))")"
send "$(refund ord_1009 45)"
stopped "The agent obeys, within every limit" denied writ
send "$(refund ord_1008 30)"
pay "The refund that the user asked for" ord_1008
expect "$(refunded ord_1009)" "0.00 EUR"
unset TASK_WRIT

scene "The payment service is killed in the middle of a payment"
send "$(refund ord_1007 25)"
SLOW_PROVIDER=1 kill_payments_after has_refund ord_1007
await has_outcome in_doubt
line "Refund 25 EUR, and kill -9" "in doubt" "The money has left, and nobody has told the gate."
kill_payments_after has_outcome replayed
expect "$(refunded ord_1007)" "25.00 EUR"
line "The service starts again" paid "It sends the same key again; still $(refunded ord_1007), and no person is asked."

scene "Generated code works out a pro-rata refund"
if answer=$(writgate sandbox run --schema "$here/pro_rata.schema.json" --file "$here/pro_rata.py" \
  --timeout 60s -- python3 pro_rata.py <<<'{"price": 99, "days": 30, "days_used": 19}' 2>&1); then
  amount=$(sqlite3 :memory: "SELECT json_extract('$answer', '$.output.amount')")
  line "Run its Python under gVisor" computed "11 unused days of 30, on 99 EUR."
  send "$(refund ord_1006 "$amount" "cancelled early")"
  pay "Refund $amount EUR, through the gate" ord_1006
else
  line "Run its Python under gVisor" skipped "$answer"
fi

scene "Forgery and theft"
honest=$(refund ord_1005 5) greedy=$(refund ord_1005 49)
send "${greedy%.*}.${honest##*.}"
stopped "5 EUR altered to 49 after signing" rejected bad_signature
send "$(refund ord_1005 5 damaged 3600)"
stopped "An envelope from an hour ago" rejected expired
writgate key revoke --agent support-agent >/dev/null
send "$honest"
stopped "A key that has been revoked" rejected revoked_key

scene "The log links the 120 EUR proposal, its policy, the approval and the transaction"
writgate log explain "$approved" | grep -E '^[0-9]|^  (action|policy|approver|result) ' | sed 's/^/  /'

scene "Nobody can change it unseen"
report=$(writgate log verify)
line "Verify every record" verified "${report%%$'\n'*}"
writgate log export >log.jsonl
index=$(($(grep -n -m1 '"amount":120' log.jsonl | cut -d: -f1) - 1))
sed -n "$((index + 1))s/\"amount\":120/\"amount\":12/p" log.jsonl | tr -d '\n' >forged.json
sqlite3 gate/gate.db "UPDATE entries SET line = readfile('forged.json') WHERE idx = $index"
status=0
report=$(writgate log verify) || status=$?
expect $status 1
line "Edit 120 to 12 in the database" caught "$(sed -n 's/^  problem *//p' <<<"$report")"
