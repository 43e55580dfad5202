//! Times cedar-policy. The arguments and the output are those of ../../runner.c.

#[path = "../clock.rs"]
mod clock;

use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request, Schema,
};
use clock::cpu_time;
use serde_json::Value;
use std::{env, error::Error, fs, hint::black_box};

type Outcome<T> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 40;
const ROUND_NANOSECONDS: f64 = 5e6;

fn read_request(json: &Value, schema: Option<&Schema>) -> Outcome<Request> {
    let uid = |name: &str| -> Outcome<EntityUid> {
        Ok(json[name]
            .as_str()
            .ok_or("a request lacks an entity")?
            .parse()?)
    };
    let action = uid("action")?;
    let context = Context::from_json_value(json["context"].clone(), schema.map(|s| (s, &action)))?;
    Ok(Request::new(
        uid("principal")?,
        action,
        uid("resource")?,
        context,
        None,
    )?)
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [_, schema, entities, policies, requests] = arguments.as_slice() else {
        return Err("usage: cedar-peer cedar SCHEMA|- ENTITIES POLICY REQUESTS".into());
    };
    let schema: Option<Schema> = match schema.as_str() {
        "-" => None,
        path => Some(fs::read_to_string(path)?.parse()?),
    };
    let entities = Entities::from_json_str(&fs::read_to_string(entities)?, schema.as_ref())?;
    let policies: PolicySet = fs::read_to_string(policies)?.parse()?;
    let requests: Vec<Value> = serde_json::from_str(&fs::read_to_string(requests)?)?;
    let requests: Vec<Request> = requests
        .iter()
        .map(|json| read_request(json, schema.as_ref()))
        .collect::<Outcome<_>>()?;

    let authorizer = Authorizer::new();
    for request in &requests {
        let response = authorizer.is_authorized(request, &policies, &entities);
        let mut rules: Vec<usize> = response
            .diagnostics()
            .reason()
            .map(|id| id.to_string().trim_start_matches("policy").parse())
            .collect::<Result<_, _>>()?;
        rules.sort_unstable();
        let errors = response.diagnostics().errors().count();
        println!(
            "verdict {} {rules:?} {errors}",
            response.decision() == Decision::Allow
        );
    }

    // Reading the clock is a system call, so it is done seldom.
    let batch = requests.len() * 20_usize.div_ceil(requests.len());
    let mut best = f64::INFINITY;
    for _ in 0..ROUNDS {
        let (start, mut decided) = (cpu_time(), 0);
        while cpu_time() - start < ROUND_NANOSECONDS {
            for request in requests.iter().cycle().take(batch) {
                black_box(authorizer.is_authorized(request, &policies, &entities));
            }
            decided += batch;
        }
        best = best.min((cpu_time() - start) / decided as f64);
    }
    println!("nanoseconds {best}");
    Ok(())
}
