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

fn outcomes(lab: &Lab, line: &str) -> serde_json::Value {
    lab.json(&format!("seq --counters off --device sim:d.toml {line}"), 0)["sequences"][0]["outcomes"].clone()
}

#[test]
fn each_access_has_its_own_operation_and_offset() {
    let lab = Lab::with_device(&format!(
        "{SMALL}fetch = 32\n[operators.'glc+slc']\non_miss = 'evict-first'"
    ));
    assert_eq!(outcomes(&lab, "A:store A B:atomic+glc B C:glc+slc D C"), "-H-HMMM");
    assert_eq!(outcomes(&lab, "A A+4 A+28 A+36 A+60 B+4:store B+12"), "MHHMH-H");
    assert_eq!(outcomes(&lab, "--variant plain A <wbinvl1> A A"), "MHU");
    assert_says(lab.refusal("seq --device sim:d.toml A+64"), &["A+64", "64 B line"]);
    assert_says(
        lab.refusal("seq --device sim:d.toml A B!"),
        &["`discard` does not exist on gfx908"],
    );
    let predicted = lab.json("seq --policy lru --ways 2 A B:store A! C B A", 0);
    assert_eq!(predicted["sequences"][0]["outcomes"], "M--MHM");
}

#[test]
fn three_words_of_one_line_miss_once_and_addresses_get_a_warning() {
    let lab = Lab::with_device(SMALL);
    let predicted = lab.json("seq --policy lru A A+4 A+8", 0);
    assert_eq!(predicted["sequences"][0]["outcomes"], "MHH");
    let run = &lab.json("seq --device sim:d.toml A A+4 A+8", 0)["sequences"][0];
    assert_eq!(json!([run["outcomes"], run["counted_hits"]]), json!(["MHH", 2]));
    for place in ["--policy lru", "--device sim:d.toml --counters off"] {
        let reply = lab.json(&format!("seq {place} 0x1000 0x1004 0x1008"), 0);
        assert_says(&reply["warnings"], &["names, not addresses", "A A+4 A+8"]);
    }
}

#[test]
fn computed_lines_need_no_search_and_are_said_to_be_a_hypothesis() {
    let lab = Lab::with_device(&format!("{SMALL}policy = 'mru'"));
    assert_says(
        &lab.json("seq --device sim:d.toml A A B A", 3)["error"]["message"],
        &["--addresses computed"],
    );
    let reply = lab.json("seq --device sim:d.toml --addresses computed --stride 256K A A B A", 0);
    assert_eq!(
        json!([reply["sequences"][0]["outcomes"], reply["sequences"][0]["counted_hits"]]),
        json!(["MHMM", 1])
    );
    assert_says(&reply["finding"], &["on computed lines"]);
    let spread =
        lab.json("seq --device sim:mi100-hashed --addresses computed --counters off A A", 0);
    assert_says(&spread["warnings"], &["not of one 16-way set"]);
}

#[test]
fn the_counts_checked_are_always_stated_and_a_twin_that_would_pass_is_named() {
    let lab = Lab::new();
    let printed = lab.command("seq --policy lru A A").output().unwrap().stdout;
    assert_says(String::from_utf8_lossy(&printed), &["0 counts checked"]);
    // gem5's LIP replaces the lowest way that was never hit, and the classroom's the newest line.
    lab.write("s.txt", "# 4 accesses, 1 hit\nA B C A\n");
    assert_eq!(lab.json("seq --policy lip-classroom --ways 2 --file s.txt", 0)["checked"], 1);
    let message = &lab.json("seq --policy lip --ways 2 --file s.txt", 3)["error"]["message"];
    assert_says(message, &["0 hits, not 1", "what lip-classroom gives"]);
    lab.write("s.txt", "# 5 accesses, 1 hit\nA A\n");
    assert_says(lab.json("seq --policy mru --file s.txt", 3), &["2 accesses, not 5", "nanoBench"]);
}

#[test]
fn one_table_holds_every_witness_and_two_runs_compare() {
    let lab = Lab::with_device(&format!("{SMALL}ways = 4"));
    lab.write("fifo.toml", format!("{SMALL}ways = 4\npolicy = 'fifo'"));
    lab.write("s.txt", "# 2 hits\nA B C D A E A\nA A\n");
    std::fs::create_dir_all(lab.path("m5/sequence_1")).unwrap();
    let stats = "---------- Begin Simulation Statistics ----------\n\
        system.ruby.tcc_cntrl0.L2cache.m_demand_hits 7\nsystem.ruby.tcc_cntrl0.L2cache.m_demand_misses 5\n\
        ---------- End Simulation Statistics   ----------\n";
    lab.write("m5/sequence_1/stats.txt", stats);
    lab.json("seq --device sim:d.toml --policy lru,fifo --gem5 m5 --file s.txt --out lru", 0);
    assert_eq!(
        lab.read("lru/sequences.csv"),
        "no,sequence,expected,lru,fifo,clock,unclear,counters,gem5,check,device,simulated\n\
         1,A B C D A E A,2,2,1,2,0,2,7,passed,sim:d.toml,true\n2,A A,,1,1,1,0,1,,,sim:d.toml,true\n"
    );
    assert_says(lab.read("lru/index.html"), &["<th>gem5</th>", "1 count checked"]);
    lab.json("seq --device sim:fifo.toml --file s.txt --out fifo", 3);
    let both = lab.json("report lru fifo --out both", 0);
    assert_eq!(both["finding"], "The 2 simulated runs differ in 1 of 2 answers.");
    assert_says(lab.read("both/index.html"), &["MMMMHMM", ">differs<"]);
    lab.write("m5/run_01.txt", stats);
    assert_says(lab.refusal("seq --policy lru --gem5 m5 --file s.txt"), &["both numbered 1"]);
}
