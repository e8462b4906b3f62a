use super::*;
use crate::export::Gem5Export;

/// With one blank between its columns.
fn exported(run: &Run) -> String {
    let text = Gem5Export::new(run).unwrap().text();
    Vec::from_iter(text.split(' ').filter(|word| !word.is_empty())).join(" ")
}

#[test]
fn a_probed_cache_becomes_options_on_the_last_line() {
    let text = exported(&probe_run(|probe| probe.ways = Answer::measured(8, "")));
    let options: Vec<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(
        options,
        ["--tcc-size=4MiB --tcc-assoc=8 --num-tccs=32 --cacheline_size=64 --tcc-rp=LRURP \
          --tcp-size=16KiB --tcp-assoc=64 --WB_L2"]
    );
    for row in ["--tcc-size 4MiB measured", "--num-tccs 32 measured", "--tcp-assoc 64 assumed"] {
        assert_has(&text, row);
    }
}

#[test]
fn what_was_not_probed_is_assumed() {
    let text = exported(&probe_run(|probe| {
        probe.sets = Answer::inconclusive("");
        probe.policy = Answer::inconclusive("");
    }));
    assert_has(&text, "--tcc-size 8MiB assumed (not probed; a data sheet)");
    assert_has(&text, "TreePLRURP, is assumed");
    assert!(!text.contains("--tcc-rp="));
}

#[test]
fn a_hash_is_told_from_a_slice_in_any_basis() {
    let hashed = |masks: &[u64]| {
        let run = probe_run(|probe| probe.mapping.value.as_mut().unwrap().masks = masks.to_vec());
        exported(&run).contains("The index is hashed")
    };
    assert!(!hashed(&[0x40, 0xc0, 0x180]));
    assert!(hashed(&[0x40, 0x80, 0x300]));
    assert!(hashed(&[0x40, 0x80, 0x200]));
}

#[test]
fn a_policy_that_gem5_lacks_gets_the_nearest_unless_another_fits_as_well() {
    for (policies, words) in [
        (&[Policy::Random][..], ["RandomRP measured", "only after gem5 24.0"]),
        (&[Policy::BitPlru], ["NRURP approximated", "gem5 has no bit-plru"]),
        (&[Policy::Slru, Policy::Fifo], ["FIFORP measured", "fifo stands for them"]),
    ] {
        let text = exported(&probe_run(|probe| probe.policy.value = Some(policies.to_vec())));
        words.iter().for_each(|words| assert_has(&text, words));
    }
}

#[test]
fn l1_is_doubled_where_gem5_leaves_half_of_its_sets_unused() {
    let text = exported(&probe_run(|own| {
        (own.line, own.sets) = (Answer::measured(128, ""), Answer::measured(8, ""));
        own.l1 = Some(Box::new(own.clone()));
    }));
    assert_has(&text, "--tcp-size 32KiB approximated");
    assert_has(&text, "holds 16 KiB");
}

#[test]
fn a_simulated_probe_exports_nothing_as_measured() {
    let text = exported(&simulated(probe_run(|_| ())));
    assert_has(&text, "SIMULATED");
    assert!(!text.contains("measured"));
}

#[test]
fn a_run_without_a_sound_probe_is_refused() {
    let refusal = |run: Run| Gem5Export::new(&run).err().unwrap().to_string();
    assert_has(&refusal(hashed_sweep(16, 1)), "setclash probe");
    assert_has(&refusal(with_failed_controls(probe_run(|_| ()))), "controls failed");
}

#[test]
fn the_touch_on_each_fill_is_named_for_the_policies_that_it_changes() {
    for (policy, changed) in [
        (Policy::Lip, true),
        (Policy::Rrip, true),
        (Policy::SecondChance, true),
        (Policy::Lru, false),
    ] {
        let text = exported(&probe_run(|probe| probe.policy.value = Some(vec![policy])));
        assert_eq!(text.contains("touches each line"), changed, "{text}");
    }
}

#[test]
fn programs_get_a_target_and_a_bit_that_gem5_honours() {
    for (target, flags, limit) in [
        ("gfx906", "--target gfx900 --variant glc", "has no gfx906"),
        ("gfx908", "--target gfx908 --variant glc", "every 256 B"),
        ("gfx942", "--target gfx942 --variant sc0", "ignores sc1"),
        ("gfx950", "--target gfx942 --variant sc0", "has no gfx950"),
    ] {
        let mut run = probe_run(|_| ());
        run.device.target = target.to_owned();
        [flags, limit, "--line 64 --interleave 64"]
            .iter()
            .for_each(|words| assert_has(&exported(&run), words));
    }
}
