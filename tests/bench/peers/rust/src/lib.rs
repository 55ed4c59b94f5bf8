//! What the Rust drivers share: the workload and the clock.
use std::time::{Duration, Instant};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Allow,
    Approval,
    Deny,
}

/// Each line of the workload file, which is the first argument, as `prepare` converts it.
pub fn load<Input>(prepare: impl Fn(&Value) -> Input) -> Vec<(Input, Answer)> {
    let path = std::env::args().nth(1).expect("name the workload file");
    let text = std::fs::read_to_string(path).expect("cannot read the workload");
    let parse = |line: &str| {
        let line: Value = serde_json::from_str(line).expect("the workload is not JSON Lines");
        let answer = match line["answer"].as_str() {
            Some("allow") => Answer::Allow,
            Some("approval") => Answer::Approval,
            Some("deny") => Answer::Deny,
            other => panic!("the workload has an unknown answer: {other:?}"),
        };
        (prepare(&line), answer)
    };
    text.lines().map(parse).collect()
}

pub fn cents(amount: &Value) -> i64 {
    (amount.as_f64().expect("not a number") * 100.0).round() as i64
}

pub fn text(value: &Value) -> &str {
    value.as_str().expect("not a string")
}

/// Decisions a second, over two seconds after a warm-up. Every answer is checked.
pub fn per_second<Input>(cases: &[(Input, Answer)], decide: impl Fn(&Input) -> Answer) -> u64 {
    let pass = || {
        for (n, (input, expected)) in cases.iter().enumerate() {
            assert_eq!(decide(input), *expected, "line {} of the workload", n + 1);
        }
    };
    pass();
    let start = Instant::now();
    let mut count = 0;
    while start.elapsed() < Duration::from_secs(2) {
        pass();
        count += cases.len();
    }
    (count as f64 / start.elapsed().as_secs_f64()) as u64
}
