//! Which GPU is used, and what is said about it.

use serde_json::Value;

use super::machine::{Hip, Machine, SMALL_SWEEP, items, text};

fn hip_devices(machine: &Machine) -> Vec<Value> {
    let reply = machine.setclash("devices").exits(0).json;
    items(&reply["devices"])
        .iter()
        .filter(|device| text(&device["id"]).starts_with("hip"))
        .cloned()
        .collect()
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn each_of_several_gpus_gets_its_own_figures() {
    for hip in Hip::all() {
        let devices = hip_devices(&Machine::new(hip, "gfx906,gfx908,gfx90a"));
        let [vega20, mi100, mi210] = &devices[..] else { panic!("{devices:?}") };
        assert_eq!(vega20["l2"]["size"]["value"], 4 << 20);
        assert!(text(&vega20["warnings"][0]).contains("8 MiB by HSA and 8 MiB by KFD"), "{vega20}");
        assert!(text(&vega20["l2"]["ways"]["source"]).starts_with("inferred"), "{vega20}");
        assert!(items(&mi100["warnings"]).is_empty(), "{mi100}");
        assert!(
            text(&mi100["l2"]["line"]["source"]).ends_with("the same from HSA and KFD"),
            "{mi100}"
        );
        assert!(text(&mi100["details"]["assembler"]).starts_with("comgr"), "{mi100}");
        assert!(text(&mi100["details"]["runtime"]).starts_with(hip.version()), "{mi100}");
        assert!(
            mi100["details"]["pci"] == "0000:04:00.0" && mi100["details"]["dies"] == "1",
            "{mi100}"
        );
        assert_eq!(mi210["l2"]["line"]["value"], 128);
        // HSA before ROCm 6 gives 64 for every line.
        assert_eq!(items(&mi210["warnings"]).len(), usize::from(hip == Hip::V5), "{mi210}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn visibility_variables_do_not_mix_gpus_up() {
    for hip in Hip::all() {
        for (variable, value) in [
            ("ROCR_VISIBLE_DEVICES", "1,0"),
            ("HIP_VISIBLE_DEVICES", "1"),
            ("CUDA_VISIBLE_DEVICES", "1"),
        ] {
            let machine = Machine::new(hip, "gfx908,gfx90a").with(variable, value);
            let first = &hip_devices(&machine)[0];
            assert!(
                first["target"] == "gfx90a" && first["details"]["pci"] == "0000:04:00.0",
                "{variable}: {first}"
            );
            assert_eq!(first["details"]["kfd_l2_line"], "128", "{variable}: {first}");
        }
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn kernels_go_to_the_gpu_that_was_named() {
    for hip in Hip::all() {
        let machine = Machine::new(hip, "gfx908,gfx906");
        machine.setclash(&format!("{SMALL_SWEEP} --device hip:1")).exits(0);
        assert_eq!(machine.dispatches().iter().map(|dispatch| dispatch.gpu).min(), Some(1));
        machine
            .setclash(&format!("{SMALL_SWEEP} --device hip:2"))
            .exits(1)
            .says(&["no hip:2", "2 GPU"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn an_integrated_gpu_is_skipped_under_auto_and_refused_by_name() {
    for hip in Hip::all() {
        let machine = Machine::new(hip, "gfx90c,gfx906");
        let run = machine.setclash(SMALL_SWEEP).exits(0).says(&["skipped hip:0", "gfx90c"]).json;
        assert_eq!(run["device"]["id"], "hip:1");
        machine
            .setclash(&format!("{SMALL_SWEEP} --device hip:0"))
            .exits(1)
            .says(&["`gfx90c`", "gfx908 (mi100)"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn an_override_changes_the_kernels_and_not_the_geometry() {
    for hip in Hip::all() {
        let mi100 =
            &hip_devices(&Machine::new(hip, "gfx908").with("HSA_OVERRIDE_GFX_VERSION", "9.0.6"))[0];
        assert!(mi100["target"] == "gfx906" && mi100["l2"]["banks"]["value"] == 32, "{mi100}");
        assert!(text(&mi100["warnings"][0]).contains("HSA_OVERRIDE_GFX_VERSION"), "{mi100}");
        // Owners of a gfx1031 often have this set, for libraries built for gfx1030 alone.
        let navi22 =
            &hip_devices(&Machine::new(hip, "gfx1031").with("HSA_OVERRIDE_GFX_VERSION", "10.3.0"))
                [0];
        assert!(
            navi22["target"] == "gfx1030" && navi22["l2"]["size"]["value"] == 3 << 20,
            "{navi22}"
        );
        let navi24 =
            &hip_devices(&Machine::new(hip, "gfx1034").with("HSA_OVERRIDE_GFX_VERSION", "10.3.0"))
                [0];
        assert!(
            text(&navi24["reason"]).contains("`gfx1034`") && navi24["l2"].is_null(),
            "{navi24}"
        );
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_hidden_gpu_is_an_error_that_names_the_variable() {
    for hip in Hip::all() {
        let machine = Machine::new(hip, "gfx908").with("ROCR_VISIBLE_DEVICES", "1");
        machine.setclash(SMALL_SWEEP).exits(1).says(&["ROCR_VISIBLE_DEVICES=1"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_gpu_newer_than_the_runtime_is_an_error_that_says_so() {
    for hip in Hip::all() {
        Machine::new(hip, "gfx950")
            .setclash(SMALL_SWEEP)
            .exits(1)
            .says(&["gfx950", "a ROCm release that supports it"]);
    }
}

#[cfg(not(feature = "linked-hip"))]
#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn radeons_get_their_own_figures_and_a_small_integrated_one_comes_last() {
    let devices = hip_devices(&Machine::new(Hip::V6, "gfx1103,gfx1151,gfx1201"));
    let figures = devices.iter().map(|device| {
        assert!(items(&device["warnings"]).is_empty(), "{device}");
        (text(&device["id"]), device["l2"]["size"]["value"].as_u64().unwrap() >> 20)
    });
    assert_eq!(Vec::from_iter(figures), [("hip:1", 2), ("hip:2", 8), ("hip:0", 2)]);
}

#[cfg(not(feature = "linked-hip"))]
#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn the_runtime_is_found_in_the_newest_core_folder_of_rocm() {
    let machine = Machine::new(Hip::V6, "gfx908");
    let root = machine.path("rocm");
    std::fs::create_dir(&root).unwrap();
    for (core, hip) in [("core-7.14", Hip::V5), ("core-10.0", Hip::V6)] {
        std::os::unix::fs::symlink(hip.prefix(), root.join(core)).unwrap();
    }
    let run = machine.with("ROCM_PATH", root).setclash(SMALL_SWEEP).exits(0).json;
    assert!(text(&run["device"]["details"]["runtime"]).starts_with(Hip::V6.version()));
}
