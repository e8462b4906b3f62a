//! The pages in headless Chromium. `CHROMIUM` names the browser if it is not `chromium` on `PATH`.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use maud::{DOCTYPE, PreEscaped, html};
use serde_json::Value;

use super::*;

const FLAGS: &str = "--headless --dump-dom --disable-gpu --disable-quic --no-first-run \
                     --disable-background-networking --disable-component-update --disable-sync";

/// What `inspect.js` sees of a page. It is in a frame, since a window cannot be as narrow as a phone.
fn inspect(report: &str, width: u32, is_dark: bool) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("frame.html");
    let frame = html! {
        (DOCTYPE)
        head { meta charset="utf-8"; script { (PreEscaped(include_str!("inspect.js"))) } }
        body { iframe width=(width) height="800" srcdoc=(report) {} }
    };
    std::fs::write(&path, frame.into_string()).unwrap();
    let is_root = path.metadata().unwrap().uid() == 0;
    let output = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()))
        .args(FLAGS.split_whitespace())
        // Chromium's sandbox refuses to start as root.
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--blink-settings=preferredColorScheme={}", u8::from(!is_dark)))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&path)
        .output()
        .expect("cannot start Chromium; install it, or name it in CHROMIUM");
    let dom = String::from_utf8_lossy(&output.stdout);
    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>"));
    let seen = body.and_then(|(json, _)| serde_json::from_str(json.trim()).ok());
    seen.unwrap_or_else(|| panic!("no result: {}", String::from_utf8_lossy(&output.stderr)))
}

#[test]
#[ignore = "needs chromium"]
fn pages_fit_laptop_and_phone_and_save_every_plot_with_its_mark() {
    let mut run = simulated(full_run());
    run.points[0].criterion = Some("../criterion/index.html".to_owned());
    let sheet = simulated(map::sheet(4));
    let pages = [
        page(&run),
        comparing(&[&hashed_sweep(8, 2), &run], 0.05, report::comparison_page),
        page(&sheet),
        comparing(&[&sheet, &sheet], 0.05, report::comparison_page),
    ];
    for page in pages {
        for (width, is_dark) in [(1366, false), (390, true)] {
            let seen = inspect(&page.html, width, is_dark);
            assert_eq!(seen["isDark"], is_dark);
            assert_eq!(seen["faint"], json!([]), "at {width} px");
            assert_eq!(seen["hiddenCells"], 0, "at {width} px");
            assert!(seen["smallestLabel"].as_f64().unwrap() >= 11.0, "at {width} px");
            assert_eq!(seen["overflow"], 0, "at {width} px");
            assert_eq!(seen["requests"], 0);
            assert_eq!(seen["clipped"], json!([]), "at {width} px");
            let saved = seen["saved"].as_array().unwrap();
            assert_eq!(saved.len(), page.plots.len());
            for (file, plot) in saved.iter().zip(&page.plots) {
                let hovers = plot.svg.matches("<title>").count();
                assert!(hovers > 0, "{}", plot.name);
                let name = format!("{}.svg", plot.name);
                assert_eq!(
                    file,
                    &json!({ "name": name, "valid": true, "marked": true, "hovers": hovers, "links": 0, "touched": true })
                );
            }
        }
    }
}

#[test]
#[ignore = "needs chromium"]
fn no_label_runs_into_another_on_the_pages_of_a_real_card() {
    for name in ["sweep", "card"] {
        let seen = inspect(&page(&reference(name)).html, 1366, false);
        assert!(!seen["saved"].as_array().unwrap().is_empty(), "{name}");
        assert_eq!((&seen["crowded"], &seen["clipped"]), (&json!([]), &json!([])), "{name}");
    }
}
