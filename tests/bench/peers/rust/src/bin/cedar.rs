//! Times `Authorizer::is_authorized` on parsed policies and requests that are built beforehand.
use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityId, EntityUid, PolicyId, PolicySet, Request,
    RestrictedExpression,
};
use peers::{Answer, cents, text};
use serde_json::{Value, json};

/// The policies in the file that is the second argument, named by their annotations.
fn policies() -> PolicySet {
    let path = std::env::args().nth(2).expect("name the policy file");
    let source = std::fs::read_to_string(path).expect("cannot read the policies");
    let parsed: PolicySet = source.parse().unwrap();
    let named = parsed
        .policies()
        .map(|policy| policy.new_id(PolicyId::new(policy.annotation("id").unwrap())));
    PolicySet::from_policies(named).unwrap()
}

/// The context is flat, which spares Cedar the look-ups in nested records.
fn request(line: &Value) -> Request {
    let claims = &line["claims"];
    let (args, order) = (&claims["args"], &line["facts"]["order"]);
    let string = |value: &Value| RestrictedExpression::new_string(text(value).to_owned());
    let money = |value: &Value| RestrictedExpression::new_long(cents(value));
    let context = [
        ("amount", money(&args["amount"])),
        ("currency", string(&args["currency"])),
        ("status", string(&order["status"])),
        ("country", string(&order["country"])),
        ("order_currency", string(&order["currency"])),
        ("paid", money(&order["paid"])),
        ("refunded", money(&order["refunded"])),
    ];
    let entity = |kind: &str, id: &Value| {
        EntityUid::from_type_name_and_id(kind.parse().unwrap(), EntityId::new(text(id)))
    };
    Request::new(
        entity("Agent", &claims["iss"]),
        entity("Action", &claims["capability"]),
        entity("Order", &args["order_id"]),
        Context::from_pairs(context.map(|(name, value)| (name.to_owned(), value))).unwrap(),
        None,
    )
    .unwrap()
}

fn main() {
    let (authorizer, policies, entities) = (Authorizer::new(), policies(), Entities::empty());
    let large = PolicyId::new("large");
    let per_second = peers::per_second(&peers::load(request), |request| {
        let response = authorizer.is_authorized(request, &policies, &entities);
        let diagnostics = response.diagnostics();
        assert!(diagnostics.errors().next().is_none(), "{diagnostics:?}");
        match response.decision() {
            Decision::Deny => Answer::Deny,
            Decision::Allow if diagnostics.reason().any(|id| *id == large) => Answer::Approval,
            Decision::Allow => Answer::Allow,
        }
    });
    let version = cedar_policy::get_sdk_version().to_string();
    println!("{}", json!({"per_second": per_second, "version": version}));
}
