//! The library, as another crate sees it.

use std::error::Error as _;
use std::panic::{RefUnwindSafe, UnwindSafe};

use setclash::Outcome::{Hit, Miss, NoLoad};
use setclash::{Error, ErrorKind, Memory, Model, Options, Ring, Rows, Session, Trace};

use crate::lab::{Lab, SMALL, assert_says};

/// Lines of one set are 16 KiB apart, and a bank has 256 B at a time.
fn options(lab: &Lab) -> Options {
    Options::new(&format!("sim:{}", lab.path("d.toml").display())).seed(1).size(256 << 10)
}

#[test]
fn a_ring_keeps_its_order_and_a_trace_its_operations() {
    let lab = Lab::with_device(
        &format!("{SMALL}[operators.slc]\non_hit = 'drop'\n").replace("slc", "'glc+slc'"),
    );
    let session = options(&lab).open().unwrap();
    let line = |nth: u64| session.line(nth << 14).unwrap();
    let rate = |lines: Vec<u64>| Ring::new(lines.into_iter().map(line), "l2")?.miss_rate();
    assert_eq!(rate((0..34).map(|nth| nth % 17).collect()).unwrap(), Some(1.0));
    assert_eq!(rate((0..34).map(|nth| nth / 2).collect()).unwrap(), Some(0.5));

    let steps = [(0, "l2"), (1, "l2"), (1, "glc+slc"), (0, "store"), (0, "l2")];
    let trace = Trace::new(steps.map(|(nth, name)| (line(nth), name.parse().unwrap()))).unwrap();
    assert_eq!(trace.run().unwrap(), [Hit, Miss, Hit, NoLoad, Hit]);
    let store = "store".parse().unwrap();
    assert_eq!(Trace::new([(line(0), store)]).unwrap().run().unwrap(), [NoLoad]);
    let longest = (0..1024).map(|nth| (line(nth * 15), "glc".parse().unwrap()));
    assert_eq!(Trace::new(longest).unwrap().run().unwrap().len(), 1024);
}

#[test]
fn sets_maps_and_answers_are_the_planted_ones_and_reach_the_report() {
    let lab = Lab::with_device(&format!("{SMALL}policy = 'fifo'\n"));
    let session = options(&lab).open().unwrap();
    let mut set = session.find_set(20).unwrap();
    let lines = set.lines();
    assert!(lines.iter().all(|line| line.offset() % 16384 / 64 == lines[0].offset() % 16384 / 64));
    let sequence = "A c2..c16 A B A";
    let seen = set.run(sequence).unwrap();
    assert_eq!(seen[16..], [Hit, Miss, Miss]);
    let fifo = "fifo".parse().unwrap();
    assert_eq!(Model::new(fifo, set.ways()).unwrap().predict(sequence).unwrap(), seen);

    let structure = session.probe().unwrap();
    assert_eq!((structure.ways.measured(), structure.sets.measured()), (Some(&16), Some(&256)));
    assert_eq!(structure.banks.measured(), Some(&4));
    assert!(structure.policy.measured().unwrap().contains(&fifo));

    let map = session.map(64 << 10).unwrap();
    assert_eq!((map.sets().measured(), map.banks().measured()), (Some(&256), Some(&4)));
    let [first, next_bank, same_bank, same_set, beyond] =
        [0, 256, 1024, 16384, 64 << 10].map(|offset| session.line(offset).unwrap());
    assert!(
        map.set_of(first) == map.set_of(same_set) && map.set_of(first) != map.set_of(same_bank)
    );
    assert!(
        map.bank_of(first) == map.bank_of(same_bank)
            && map.bank_of(first) != map.bank_of(next_bank)
    );
    assert_eq!(map.set_of(beyond), None);
    let lap = |banks| {
        let lines = map.lines().filter(|&line| map.bank_of(line).is_some_and(|bank| bank < banks));
        Rows::of_lines(lines.take(128)).unwrap().time(10).unwrap().as_secs_f64()
    };
    assert!((3.8..4.2).contains(&(lap(1) / lap(4))));

    let page = session.write_report(lab.path("run")).unwrap();
    assert_says(std::fs::read_to_string(page).unwrap(), &["Data sheet", "SIMULATED", "c16"]);
    assert_eq!(session.write_report(lab.path("run")).unwrap_err().kind(), ErrorKind::Input);
    let rows = lab.read("run/map.csv");
    assert_eq!(rows.lines().count(), 1 + 1024);
    for out in ["run", "paper"] {
        lab.json(&format!("report run --out {out}"), 0);
        assert_eq!(lab.read(&format!("{out}/map.csv")), rows);
    }
}

#[test]
fn bad_input_is_refused_and_an_error_keeps_its_source() {
    let lab = Lab::with_device(SMALL);
    let [one, other] = [(); 2].map(|()| options(&lab).open().unwrap());
    let [own, foreign] = [&one, &other].map(|session| session.line(0).unwrap());
    let refusals = [
        (Ring::new([own, foreign], "l2").err(), "different sessions"),
        (Ring::new([], "l2").err(), "1 to the limit"),
        (Ring::new(std::iter::repeat(own), "l2").err(), "limit of 4096"),
        (Trace::new([(own, "discard".parse().unwrap())]).err(), "does not exist"),
        (one.line(8).err(), "multiple of 32"),
        (one.map(u64::MAX).err(), "out of range"),
        (Rows::pitched(&one, 0, 64, 64).err(), "out of range"),
        (Rows::pitched(&one, 1 << 20, 1 << 20, 64).err(), "Options::buffer"),
        (Model::new("tree-plru".parse().unwrap(), 3).err(), "tree-plru"),
        (options(&lab).die(3).open().err(), "no die 3"),
        (options(&lab).buffer(u64::MAX).open().err(), "limit"),
    ];
    for (error, part) in refusals {
        assert_says(error.as_ref().unwrap(), &[part]);
        assert_eq!(error.unwrap().kind(), ErrorKind::Input);
    }
    assert_eq!(options(&lab).memory(Memory::Host).open().unwrap_err().kind(), ErrorKind::Controls);

    fn as_released(
        error: Error,
    ) -> impl std::error::Error + Clone + Send + Sync + UnwindSafe + RefUnwindSafe {
        error
    }
    lab.write("d.toml", format!("{SMALL}map = 'absent.csv'"));
    let error = as_released(options(&lab).open().unwrap_err());
    let source = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(source.kind(), std::io::ErrorKind::NotFound);
    assert!(Session::open("tpu", 1).unwrap_err().source().is_none());
}
