//! Times the Dogwood reference. The arguments and the output are those of ../../runner.c.

#[path = "../clock.rs"]
mod clock;

use clock::cpu_time;
use dogwood_language::{
    parse_trace, Authorizer, LoweredPolicySet, PolicySchema, ServiceSchema, Validator,
};
use std::{env, error::Error, fs};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn lower(files: &[String]) -> Outcome<LoweredPolicySet> {
    let schema = PolicySchema::from_cedarschema_str(&fs::read_to_string(&files[0])?)?;
    let events = fs::read_to_string(&files[1])?;
    let service = ServiceSchema::builder().event_schema_str(&events).build()?;
    let policy = fs::read_to_string(&files[2])?;
    Ok(LoweredPolicySet::from_str(&policy, &service, &schema)?)
}

fn load(files: &[String]) -> Outcome<()> {
    let start = cpu_time();
    let policies = lower(files)?;
    let valid = Validator::new().validate(&policies).validation_passed();
    let nanoseconds = cpu_time() - start;
    println!("verdict {valid}\nnanoseconds {nanoseconds}");
    Ok(())
}

/// Decides the trace once, and times the events that follow the first `history`.
fn replay(arguments: &[String]) -> Outcome<()> {
    let events = parse_trace(&fs::read_to_string(&arguments[3])?)?;
    let history: usize = arguments[4].parse()?;
    let mut authorizer = Authorizer::new(lower(arguments)?);
    let mut times = Vec::new();
    for (position, event) in events.iter().enumerate() {
        let start = cpu_time();
        let Some(response) = authorizer.is_authorized(event) else {
            continue;
        };
        if position >= history {
            times.push(cpu_time() - start);
        }
        let mut rules: Vec<usize> = response
            .diagnostics()
            .reason()
            .map(|r| r.rule_index)
            .collect();
        rules.sort_unstable();
        let errors = response.diagnostics().errors().count();
        println!("verdict {} {rules:?} {errors}", response.allowed());
    }
    println!(
        "nanoseconds {}",
        times.iter().sum::<f64>() / times.len() as f64
    );
    Ok(())
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match (arguments.first().map(String::as_str), arguments.len()) {
        (Some("load"), 4) => load(&arguments[1..]),
        (Some("replay"), 6) => replay(&arguments[1..]),
        _ => Err("usage: dogwood-peer load|replay SCHEMA EVENTS POLICY [TRACE HISTORY]".into()),
    }
}
