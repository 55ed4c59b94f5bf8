// A shop whose refunds go through a gate. See docs/embedding.md.
import { createServer } from "node:http";
import Big from "big.js";
import { LosslessNumber } from "lossless-json";
import { Gate } from "./gate.js";

const [folder = "gate", port = "8000"] = process.argv.slice(2);
const gate = await Gate.open(folder);
const money = (amount) => new LosslessNumber(amount.toString());

// These stand in for the shop's own authentication and database.
const sessions = new Map([["Bearer demo-token", { id: "u-1842", roles: ["support"] }]]);
const orders = new Map();
orders.set("ord_1001", {
  customer: "c-77",
  status: "paid",
  country: "FR",
  currency: "EUR",
  paid: money("149"),
  refunded: money("0"),
});

const refund = {
  load({ capability, args }) {
    if (capability !== "propose_refund") return { refusal: "This shop only makes refunds." };
    const order = orders.get(args.order_id);
    return order ? { facts: { order } } : { refusal: "There is no such order." };
  },
  write({ order_id, amount }) {
    const order = orders.get(order_id);
    order.refunded = money(new Big(order.refunded.value).plus(amount.value));
    return { refunded: order.refunded };
  },
};

// Keeps enough of an envelope for the gate to find it too large.
async function bodyOf(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    if (size <= 2 ** 20 + 1024) chunks.push(chunk);
    size += chunk.length;
  }
  return Buffer.concat(chunks);
}

const problem = (status, error) => ({ status, body: JSON.stringify({ error }) });

async function answer(request) {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname !== "/agent") return problem(404, "not found");
  const user = sessions.get(request.headers.authorization);
  if (!user) return problem(401, "sign in first");
  if (request.method === "GET") return gate.catalog(url.searchParams.get("agent") ?? "");
  return gate.submit(await bodyOf(request), user, refund);
}

const server = createServer(async (request, response) => {
  const { status, body } = await answer(request).catch((error) => {
    console.error(error);
    return problem(503, "send it again");
  });
  response.writeHead(status, { "Content-Type": "application/json" }).end(body);
});
server.listen(Number(port), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}/agent`);
});
