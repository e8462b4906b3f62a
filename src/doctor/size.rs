//! Keeps a bundle small enough to attach to an issue: by its layout, and by thinning long lists.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::fields;
use crate::record::{Placement, Point, Run, Shape};

/// Two runs and the checks stay under 5 MB.
const MOST_RUN_BYTES: usize = 2_200_000;
/// About as many as fit.
const MOST_POINTS: usize = 2000;

/// The allowed fields of `run`. Its warnings say what was left out for its size.
pub fn fitted(run: &Run) -> Value {
    let mut whole = BTreeMap::from([
        ("/points".to_owned(), run.points.len()),
        ("/control_rings".to_owned(), run.control_rings.len()),
    ]);
    let mut value = fields::allowed(&json!(with_few_points(run)), "run");
    while laid_out(&value).len() > MOST_RUN_BYTES {
        let (_, place) = longest_list(&value, String::new());
        let Some(Value::Array(items)) = value.pointer_mut(&place) else { break };
        whole.entry(place).or_insert(items.len());
        let half = items.len() / 2;
        *items = std::mem::take(items).into_iter().step_by(2).take(half).collect();
    }
    for (place, all) in whole {
        let kept = value.pointer(&place).and_then(Value::as_array).map_or(0, Vec::len);
        if let Some(warnings) = value["warnings"].as_array_mut().filter(|_| kept < all) {
            warnings.push(json!(format!(
                "to stay under 5 MB, the bundle holds only {kept} of the {all} entries of `{}`; the run's own folder has them all",
                place[1..].replace('/', ".")
            )));
        }
    }
    value
}

/// An even share of the points, and those on both sides of each cliff.
fn with_few_points(run: &Run) -> Cow<'_, Run> {
    if run.points.len() <= MOST_POINTS {
        return Cow::Borrowed(run);
    }
    let mut edges = BTreeMap::new();
    for trend in &run.trends {
        if let Shape::Conflicts { from, fits } = trend.shape {
            edges.insert((trend.placement, &trend.variant), [Some(from), fits]);
        }
    }
    let is_edge = |point: &Point| {
        let lines = edges.get(&(Placement::of(point), &point.variant));
        lines.is_some_and(|lines| lines.contains(&Some(point.lines)))
    };
    let step = run.points.len().div_ceil(MOST_POINTS);
    let points = run.points.iter().enumerate().filter(|(nth, own)| nth % step == 0 || is_edge(own));
    let kept: HashSet<&String> = points.map(|(_, point)| &point.id).collect();
    let mut few = run.clone();
    few.points.retain(|point| kept.contains(&point.id));
    few.control_rings.retain(|ring| kept.contains(&ring.point));
    Cow::Owned(few)
}

/// The bytes and the place of the longest list that is in no other.
fn longest_list(value: &Value, place: String) -> (usize, String) {
    match value {
        Value::Array(items) if !items.is_empty() => (value.to_string().len(), place),
        Value::Object(fields) => {
            let lists =
                fields.iter().map(|(name, own)| longest_list(own, format!("{place}/{name}")));
            lists.max().unwrap_or_default()
        }
        _ => Default::default(),
    }
}

/// JSON that a person can read before sending it: a line for each field, and for each object in a list.
pub fn laid_out(value: &Value) -> String {
    indented(value, "\n", false) + "\n"
}

fn indented(value: &Value, start: &str, is_item: bool) -> String {
    let inner = format!("{start}  ");
    let (open, lines, close): (_, Vec<String>, _) = match value {
        Value::Array(items) if has_items(value) => {
            ('[', items.iter().map(|item| indented(item, &inner, true)).collect(), ']')
        }
        Value::Object(fields) if !is_item && !fields.is_empty() || has_items(value) => {
            let line = |(name, own)| format!("\"{name}\": {}", indented(own, &inner, false));
            ('{', fields.iter().map(line).collect(), '}')
        }
        _ => return value.to_string(),
    };
    format!("{open}{inner}{}{start}{close}", lines.join(&format!(",{inner}")))
}

/// Whether there is a list of objects in it.
fn has_items(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.first().is_some_and(Value::is_object),
        Value::Object(fields) => fields.values().any(has_items),
        _ => false,
    }
}
