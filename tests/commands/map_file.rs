//! A device file that takes its mapping from a `map.csv`.

use serde_json::Value;

use crate::lab::{Lab, assert_says, points};

const SETS: u64 = 37;
const LINES: u64 = 1024;
const DEVICE: &str = "target = 'gfx908'\n[l2]\nsize = 37888\nmap = 'm.csv'\n";

/// Lines 0 and 512 share set 0, in the small bank 2. Every hundredth line is not placed.
fn rows() -> Vec<[String; 3]> {
    let row = |nth: u64| {
        let set = ((nth % 512).pow(2) / 7 + nth % 512 / 3) % SETS;
        let bank = [2, 0, 0, 1, 0][set as usize % 5];
        let labels = [set, bank].map(|label| (nth % 100 != 99).then(|| label.to_string()));
        let [set, bank] = labels.map(Option::unwrap_or_default);
        [(nth * 64).to_string(), set, bank]
    };
    (0..LINES).map(row).collect()
}

fn plain(rows: &[[String; 3]]) -> String {
    rows.iter().fold("offset,set,bank\n".to_owned(), |text, row| text + &row.join(",") + "\n")
}

/// In a folder of its own, as the map's path is relative to the device file.
fn lab(device: &str, map: impl AsRef<[u8]>) -> Lab {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("card")).unwrap();
    lab.write("card/d.toml", device);
    lab.write("card/m.csv", map);
    lab
}

const SEQ: &str = "seq A --device sim:card/d.toml --addresses computed";

fn digest(map: impl AsRef<[u8]>) -> Value {
    lab(DEVICE, map).json(SEQ, 0)["device"]["digest"].clone()
}

#[test]
fn sets_and_channels_come_from_the_table_which_repeats() {
    let lab = lab(DEVICE, plain(&rows()));
    let run = lab.json(
        "sweep --device sim:card/d.toml --addresses stride --strides 32K --lines 16,17 --variants l2",
        0,
    );
    let [fits, conflicts] = points(&run) else { panic!("{run}") };
    assert_eq!([&fits["conflict"], &conflicts["conflict"]], [false, true]);
    let channels = &conflicts["counters"]["channels"];
    assert_eq!([&channels["reported"], &channels["lit"][0]["index"]], [3, 2], "{channels}");
}

#[test]
fn saved_forms_are_the_same_device_and_another_label_is_not() {
    let (mut rows, text) = (rows(), plain(&rows()));
    let wanted = digest(&text);
    let wide = format!("\u{feff}{}", text.replace(',', "\t").replace('\n', "\r\n"));
    let wide: Vec<u8> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    rows.sort_by(|a, b| b[1].cmp(&a[1]));
    let grouped = |offset: &str| match offset.len().checked_sub(3) {
        Some(cut @ 1..) => format!("{}.{}", &offset[..cut], &offset[cut..]),
        _ => offset.to_owned(),
    };
    let sheet = rows.iter().map(|[offset, set, bank]| {
        format!("\"{bank}\"; {set} ;\"{}\";note\r\n;;;\r\n\r\n", grouped(offset))
    });
    let sheet = "\u{feff}Our card;;;\r\n\r\n\"Bank\";SET;Offset;\r\n".to_owned()
        + &String::from_iter(sheet);
    let floats = rows.iter().map(|[offset, set, bank]| match set.is_empty() {
        true => format!("0,{offset},NA\r"),
        false => format!("0,{offset},{set}.0,{bank}.0\r"),
    });
    let floats = ",offset,set,bank\r".to_owned() + &String::from_iter(floats);
    for form in [&wide, sheet.as_bytes(), floats.as_bytes(), text.trim_end().as_bytes()] {
        assert_eq!(digest(form), wanted);
    }
    assert_ne!(digest(text.replace("\n64,0,2\n", "\n64,5,2\n")), wanted);
}

#[test]
fn a_fault_is_refused_with_its_line() {
    let text = plain(&rows());
    let edited = |new: &str| text.replace("\n128,0,2\n", new);
    let sized = |sets: u64| DEVICE.replace("37888", &(sets * 1024).to_string());
    let with = |key: &str| format!("{DEVICE}{key}");
    let first_of = |set: &str| rows().iter().position(|row| row[1] == set).unwrap() + 2;
    let cases: [(String, String, &[&str]); 13] = [
        (with(""), edited("\n"), &["m.csv: line 4:", "gap from offset 128"]),
        (with(""), edited("\n\n\n64,0,2\n"), &["line 6:", "repeated from line 3"]),
        (with(""), edited("\n128,0,1\n"), &["line 4:", "bank 2 on line 2"]),
        (with(""), edited("\n128,x,2\n"), &["line 4:", "set `x`"]),
        (with(""), edited("\n4.19E+06,0,2\n"), &["line 4:", "lost digits"]),
        (with(""), edited("\n64000000000000,0,2\n"), &["line 4:", "gap"]),
        (with(""), text[..text.len() - 4].to_owned(), &["line 1025:", "stops within"]),
        (with(""), text.replace("offset", "address"), &["headings"]),
        (sized(36), text.clone(), &[&format!("line {}:", first_of("36")), "size = 37888"]),
        (sized(38), text.clone(), &["line 1025:", "37 sets", "has 38", "size = 37888"]),
        (with("banks = 2"), text.clone(), &["line 2:", "no bank 2"]),
        (sized(74) + "line = 128", text.clone(), &["line 3:", "128 B line"]),
        (with("line = 32\nways = 32"), text.clone(), &["line 3:", "set line = 64"]),
    ];
    for (device, map, parts) in cases {
        assert_says(lab(&device, map).refusal(SEQ), parts);
    }
}

#[test]
fn throughput_follows_the_banks_of_the_table() {
    let rate = |banks: u64| {
        let row = |nth: u64| [nth * 64, nth % 512, nth % 512 / 2 % banks].map(|n| n.to_string());
        let lab =
            lab(&DEVICE.replace("37888", "'512K'"), plain(&Vec::from_iter((0..LINES).map(row))));
        let run = lab.json("pad --device sim:card/d.toml --pitch 128 --rows 1024", 0);
        let own = run["points"].as_array().unwrap().iter().find(|point| point["pitch"] == 128);
        own.unwrap()["throughput"]["median"].as_f64().unwrap()
    };
    let gain = rate(4) / rate(1);
    assert!((3.9..4.1).contains(&gain), "{gain}");
}
