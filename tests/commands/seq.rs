use serde_json::json;

use crate::lab::{Lab, SMALL, assert_says};

#[test]
fn the_vega20_sequence_gives_one_hit_by_clock_and_by_counters() {
    let names: Vec<String> = (0..16).chain([15]).map(|line| format!("c_{line}")).collect();
    let reply = Lab::new().json(&format!("seq --device sim:vega20 {}", names.join(", ")), 0);
    let result = &reply["sequences"][0];
    assert_eq!(
        (&result["hits"], &result["misses"], &result["counted_hits"]),
        (&json!(1), &json!(16), &json!(1))
    );
    assert_eq!(result["outcomes"], "M".repeat(16) + "H");
}

#[test]
fn a_prediction_opens_no_device_and_counts_the_marked() {
    let lab = Lab::new();
    for (policy, outcomes, hits) in [("lru", "MMHMH", 1), ("fifo", "MMHMM", 0)] {
        let reply = lab.json(&format!("seq --policy {policy} --ways 2 A B A C A?"), 0);
        assert_eq!(
            (&reply["sequences"][0]["outcomes"], &reply["sequences"][0]["hits"]),
            (&json!(outcomes), &json!(hits))
        );
        assert!(reply.get("device").is_none());
    }
}

#[test]
fn device_and_prediction_part_where_the_policies_do() {
    let lab = Lab::with_device(&format!("{SMALL}ways = 4\npolicy = 'fifo'"));
    let differences = |policy| {
        lab.json(&format!("seq --device sim:d.toml --policy {policy} A B C D A E A"), 0)["sequences"][0]["differences"].clone()
    };
    assert_eq!((differences("fifo"), differences("lru")), (json!([]), json!([6])));
}

#[test]
fn a_saved_file_is_checked_against_its_comments() {
    let lab = Lab::new();
    let text = "\u{feff}# mine\r\nA, B, A  # 1 hit\r\n\r\nA;A;A # 3 hits\r\n";
    lab.write("s.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    let reply = lab.json("seq --policy lru --file s.txt", 3);
    assert_eq!(reply["sequences"].as_array().unwrap().len(), 2);
    assert_says(&reply["error"]["message"], &["sequence 2 has 2 hits, not 3"]);
}
