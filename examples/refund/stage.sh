# Sets up the demo's shop in the current folder, and holds the steps that its story is told in.

set_up() {
  mkdir tokens
  echo "directories.tokendir = $PWD/tokens" >softhsm2.conf
  export SOFTHSM2_CONF=$PWD/softhsm2.conf WRITGATE_DIR=$PWD/gate
  local pin=$RANDOM$RANDOM$RANDOM module
  (umask 077 && echo "$pin" >pin)
  softhsm2-util --init-token --free --label demo --pin "$pin" --so-pin "$pin" >/dev/null
  for module in /usr/{,local/}lib{,64}/{softhsm,pkcs11}/libsofthsm2.so; do
    [[ -e $module ]] && break
  done
  agent_key="pkcs11:token=demo;object=support-agent?module-path=$module&pin-source=file:$PWD/pin"
  payments_key="pkcs11:token=demo;object=payments?module-path=$module&pin-source=file:$PWD/pin"

  sqlite3 orders.db <"$here/orders.sql"
  SHOP_TOKEN=$(sqlite3 orders.db "SELECT token FROM staff WHERE id = 'u-1842'")
  export SHOP_TOKEN
  {
    writgate init --audience shop-api
    writgate key generate "$agent_key" | writgate key add - --agent support-agent
    writgate key generate "$payments_key" | writgate key add - --executor payments
    writgate key generate supervisor.pem | writgate key add - --approver u-7 --roles supervisor
    writgate key generate chat.pem | writgate key add - --issuer chat
    writgate policy activate "$here/policy.yaml"
  } >/dev/null
}

bold='' green='' yellow='' red='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
  bold=$'\e[1m' green=$'\e[32m' yellow=$'\e[33m' red=$'\e[31m' plain=$'\e[0m'
fi

scene() { printf '\n%s%s%s\n' "$bold" "$1" "$plain"; }

# line WHAT VERDICT DETAIL
line() {
  local colour=$red
  case $2 in
    paid | done | verified | computed | issued) colour=$green ;;
    waiting | "not twice" | "in doubt" | skipped) colour=$yellow ;;
  esac
  printf '  %-38s %s%-10s%s %s\n' "$1" "$colour" "$2" "$plain" "$3"
}

# The demo is also a test: it stops if the gate answers anything but what the story says.
expect() {
  [[ $1 == "$2" ]] && return
  echo "The demo expected '$2', and got '$1'." >&2
  exit 1
}

# refund ORDER AMOUNT [REASON [SECONDS_AGO]] prints the agent's signed envelope.
refund() {
  refund_agent sign "$agent_key" propose_refund \
    "{\"order_id\": \"$1\", \"amount\": $2, \"currency\": \"EUR\", \"reason\": \"${3:-damaged}\"}" "${@:4}"
}

# start_task WORDS GRANT is the chat front end's part. The agent carries the writ until it is unset.
start_task() {
  TASK_WRIT=$(writgate writ issue --key chat.pem --audience shop-api --user u-1842 \
    --agent support-agent --words "$1" --grant "$2")
  export TASK_WRIT
}

take_reply() {
  { read -r outcome && read -r request && read -r code && read -r message && read -r result; } \
    < <(refund_agent read <<<"$1")
}

send() { take_reply "$(refund_shop . <<<"$1")"; }

refunded() {
  sqlite3 -cmd '.timeout 5000' orders.db \
    "SELECT printf('%.2f EUR', total(cents) / 100) FROM refunds WHERE order_id = '$1'"
}

has_refund() { [[ $(refunded "$1") != "0.00 EUR" ]]; }

# has_outcome OUTCOME asks the gate about the last request.
has_outcome() {
  take_reply "$(writgate status "$request" --json)"
  [[ $outcome == "$1" ]]
}

# await COMMAND... tries it until it succeeds, for about a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || expect "nothing in a minute" "$*"
    sleep 0.1
  done
}

# kill_payments_after COMMAND... runs the payment service until that succeeds, and then kills it.
kill_payments_after() {
  refund_payments . "$payments_key" --watch &
  local service=$! status=0
  (await "$@") || status=$?
  { kill -KILL $service && wait $service; } 2>/dev/null || true
  return $status
}

# pay WHAT ORDER lets the payment service work, and shows that the last request was paid.
pay() {
  refund_payments . "$payments_key"
  take_reply "$(writgate status "$request" --json)"
  expect "$outcome" replayed
  line "$1" paid "$2 has had $(refunded "$2") back; the receipt is signed."
}

# stopped WHAT OUTCOME CODE shows that the last request got no further.
stopped() {
  expect "$outcome $code" "$2 $3"
  line "$1" "${2/needs_approval/waiting}" "${message/req_*/that was just paid.}"
}
