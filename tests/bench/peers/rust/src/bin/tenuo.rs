//! Times Tenuo from the bytes of a call and the text of the facts to the answer.
//!
//! The agent holds one root warrant, the shortest chain there is. Tenuo's built-in constraints each
//! see one value, and it has no notion of facts. So the host adds the order's fields and two sums to
//! the values that the constraints see, and runs the approval gate on those itself: a gate inside
//! the warrant would see only what the agent signed.
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use peers::{Answer, cents, text};
use serde_json::{Value, json};
use tenuo::{
    ApprovalGateMap, ArgApprovalGate, Authorizer, ConstraintSet, ConstraintValue, Error, Exact,
    OneOf, POP_MAX_WINDOWS, POP_TIMESTAMP_WINDOW_SECS, Range, Signature, SigningKey,
    ToolApprovalGate, Warrant, evaluate_approval_gates, wire,
};

const TOOL: &str = "propose_refund";

type Args = HashMap<String, ConstraintValue>;

struct Call {
    warrant: Vec<u8>,
    proof: [u8; 64],
    args: String,
    facts: String,
}

fn issue(issuer: &SigningKey, agent: &SigningKey) -> Warrant {
    let mut rules = ConstraintSet::new();
    rules.insert("amount", Range::min(0.01).unwrap());
    rules.insert("currency", Exact::new("EUR"));
    rules.insert("order_currency", Exact::new("EUR"));
    rules.insert("status", OneOf::new(["paid", "delivered"]));
    rules.insert("country", OneOf::new(["FR", "BE", "DE"]));
    rules.insert("cents_left", Range::min(0.0).unwrap());
    rules.insert("cents_in_all", Range::max(20000.0).unwrap());
    Warrant::builder()
        .capability(TOOL, rules)
        .holder(agent.public_key())
        .ttl(Duration::from_secs(3600))
        .build(issuer)
        .unwrap()
}

fn approval_gates() -> ApprovalGateMap {
    let large = ArgApprovalGate::Constraint(Range::min(5000.0).unwrap().into());
    let gate = ToolApprovalGate::with_args(BTreeMap::from([("cents_in_all".to_owned(), large)]));
    ApprovalGateMap(BTreeMap::from([(TOOL.to_owned(), gate)]))
}

/// The values that the constraints see.
fn with_facts(args: &Args, facts: &str) -> Args {
    let facts: Value = serde_json::from_str(facts).unwrap();
    let order = &facts["order"];
    let in_all = cents(&args["amount"].as_number().into()) + cents(&order["refunded"]);
    let values: [(&str, ConstraintValue); 7] = [
        ("amount", args["amount"].clone()),
        ("currency", args["currency"].clone()),
        ("order_currency", text(&order["currency"]).into()),
        ("status", text(&order["status"]).into()),
        ("country", text(&order["country"]).into()),
        ("cents_left", (cents(&order["paid"]) - in_all).into()),
        ("cents_in_all", in_all.into()),
    ];
    Args::from(values.map(|(name, value)| (name.to_owned(), value)))
}

/// `authorize` gets the warrant's bytes, the signed values, the values to constrain and the proof.
fn per_second(
    cases: &[(Call, Answer)],
    authorize: impl Fn(&[u8], &Args, &Args, Option<&Signature>) -> tenuo::Result<()>,
) -> u64 {
    let gates = approval_gates();
    peers::per_second(cases, |call| {
        let args: Args = serde_json::from_str(&call.args).unwrap();
        let values = with_facts(&args, &call.facts);
        let proof = Signature::from_bytes(&call.proof).unwrap();
        match authorize(&call.warrant, &args, &values, Some(&proof)) {
            Ok(()) if evaluate_approval_gates(Some(&gates), TOOL, &values).unwrap() => {
                Answer::Approval
            }
            Ok(()) => Answer::Allow,
            Err(Error::ConstraintNotSatisfied { .. }) => Answer::Deny,
            Err(error) => panic!("Tenuo refused a call: {error}"),
        }
    })
}

/// The crate does not give its version, so this is the manifest's exact one.
fn version() -> &'static str {
    let manifest = include_str!("../../Cargo.toml");
    let (_, rest) = manifest.split_once("\ntenuo = \"=").unwrap();
    rest.split_once('"').unwrap().0
}

fn main() {
    let (issuer, agent) = (SigningKey::generate(), SigningKey::generate());
    let warrant = issue(&issuer, &agent);
    let bytes = wire::encode(&warrant).unwrap();
    // The clock stands still: a proof from an earlier window would cost a second verification.
    let now = warrant.issued_at().timestamp();
    let cases = peers::load(|line| {
        let args = line["claims"]["args"].to_string();
        let signed: Args = serde_json::from_str(&args).unwrap();
        let proof = warrant.sign_with_timestamp(&agent, TOOL, &signed, Some(now));
        Call {
            warrant: bytes.clone(),
            proof: proof.unwrap().to_bytes(),
            args,
            facts: line["facts"].to_string(),
        }
    });

    let authorizer = Authorizer::new().with_trusted_root(issuer.public_key());
    let chain = [wire::decode(&bytes).unwrap()];
    authorizer.verify_chain(&chain).unwrap();
    let verified = HashMap::from([(bytes, chain)]);
    let check_chain = |chain: &[Warrant], args: &Args, values: &Args, proof: Option<&Signature>| {
        authorizer
            .check_chain_with_pop_args_as_of(chain, TOOL, args, values, proof, &[], now)
            .map(drop)
    };

    // One signature a call: the host remembers the warrants that it has verified.
    let best = per_second(&cases, |bytes, args, values, proof| {
        let (window, windows) = (POP_TIMESTAMP_WINDOW_SECS, POP_MAX_WINDOWS);
        verified[bytes][0].authorize_with_pop_args_and_config_as_of(
            TOOL, args, values, proof, window, windows, now,
        )
    });
    // Two: the host remembers decoded warrants, and the `Authorizer` verifies the chain each time.
    let with_authorizer = per_second(&cases, |bytes, args, values, proof| {
        check_chain(&verified[bytes], args, values, proof)
    });
    // Three: the host remembers nothing, and decoding verifies the warrant as well.
    let stateless = per_second(&cases, |bytes, args, values, proof| {
        check_chain(&[wire::decode(bytes)?], args, values, proof)
    });
    let result = json!({
        "per_second": best,
        "authorizer_per_second": with_authorizer,
        "stateless_per_second": stateless,
        "version": version(),
    });
    println!("{result}");
}
