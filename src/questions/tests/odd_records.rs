//! A `run.json` may have been edited by hand. Whatever parses must render.

use serde_json::Value;

use super::*;

/// Every page made of a run, after making every text of it too.
fn render(run: Run) -> String {
    let texts = [
        summary(&run),
        csv_files(&run).into_iter().map(|file| file.1).collect(),
        crate::export::Gem5Export::new(&run).map(|export| export.text()).unwrap_or_default(),
        crate::export::accel_sim::Overlay::new(&run).map(|own| own.text()).unwrap_or_default(),
    ];
    assert!(!texts.concat().contains('\u{1b}'));
    comparing(&[&run, &run, &full_run()], 0.05, |comparison| {
        assert!(!report::comparison_text(comparison).contains('\u{1b}'));
        html(&run) + &report::comparison_page(comparison).html
    })
}

/// One JSON pointer for each field of the record, with `*` for every item of a list.
fn fields(value: &Value, path: &str, found: &mut std::collections::BTreeSet<String>) {
    found.insert(path.to_owned());
    match value {
        Value::Object(object) => {
            object.iter().for_each(|(key, value)| fields(value, &format!("{path}/{key}"), found))
        }
        Value::Array(items) => {
            items.iter().for_each(|item| fields(item, &format!("{path}/*"), found))
        }
        _ => {}
    }
}

fn replace(value: &mut Value, path: &[&str], new: &Value) {
    match (path, value) {
        ([], value) => *value = new.clone(),
        (["*", rest @ ..], Value::Array(items)) => {
            items.iter_mut().for_each(|item| replace(item, rest, new))
        }
        ([key, rest @ ..], value) => {
            value.get_mut(key).into_iter().for_each(|value| replace(value, rest, new))
        }
    }
}

/// Renders the run with each field in turn set to each of `values` that it can hold.
fn with_every_field_set_to(values: &[Value], check: impl Fn(&str, &str)) {
    let mut run = full_run();
    run.points.retain(|point| (16..=17).contains(&point.lines));
    edit_each_field(run, "", values, &check);
    let mut sheet = map::sheet(4);
    let shape = sheet.map.as_mut().and_then(|map| map.shape.as_mut()).unwrap();
    shape.set_picture.rows.truncate(1);
    shape.bank_picture = None;
    edit_each_field(sheet, "/map", values, &check);
}

fn edit_each_field(run: Run, within: &str, values: &[Value], check: &dyn Fn(&str, &str)) {
    let original = serde_json::to_value(run).unwrap();
    let mut paths = Default::default();
    fields(original.pointer(within).unwrap(), within, &mut paths);
    let mut rendered = 0;
    for (path, new) in paths.iter().flat_map(|path| values.iter().map(move |new| (path, new))) {
        let mut edited = original.clone();
        replace(&mut edited, &path.split('/').skip(1).collect::<Vec<_>>(), new);
        if let Ok(run) = serde_json::from_value(edited) {
            check(path, &render(run));
            rendered += 1;
        }
    }
    assert!(rendered > 20, "only {rendered} edits were records");
}

#[test]
fn extreme_figures_and_empty_lists_still_draw() {
    let values = [
        json!(0),
        json!(u32::MAX),
        json!(u64::MAX),
        json!(1.7e308),
        json!(-1.7e308),
        json!(1e-320),
        json!([]),
        json!(null),
    ];
    with_every_field_set_to(&values, |path, html| {
        assert!(!html.contains("NaN") && html.len() < 600_000, "{path}");
    });
}

#[test]
fn labels_stay_text() {
    let label = "\"><b id=mark>é\u{1b}[0m</title>";
    with_every_field_set_to(&[json!(label), json!(label.repeat(3000)), json!("")], |path, html| {
        assert!(!html.contains("<b id=mark"), "{path}");
    });
}
