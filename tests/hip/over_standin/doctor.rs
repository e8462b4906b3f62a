//! `setclash doctor` on sound and broken AMD machines.

use serde_json::Value;

use super::machine::{Hip, Machine, items, text};

#[track_caller]
fn assert_check(reply: &Value, name: &str, status: &str, words: &str) {
    let check = items(&reply["checks"]).iter().find(|check| check["name"] == name);
    let check = check.unwrap_or_else(|| panic!("no check `{name}` in {}", reply["checks"]));
    assert!(check["status"] == status && text(&check["message"]).contains(words), "{check}");
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_sound_machine_passes_and_its_allocators_are_compared() {
    for hip in Hip::all() {
        let reply = Machine::new(hip, "gfx906").setclash("doctor").exits(0).json;
        assert_check(&reply, "runtime", "ok", hip.version());
        assert_check(&reply, "permissions", "ok", "/dev/kfd, /dev/dri/renderD128");
        assert_check(&reply, "target", "ok", "gfx906");
        assert_check(&reply, "assembler", "ok", "comgr");
        assert_check(&reply, "driver", "note", "gfx906 has 4 MiB");
        assert_check(&reply, "controls", "ok", "told apart");
        assert_check(&reply, "variants", "note", "plain l1, glc l2");
        assert_check(&reply, "profiler", "warning", "install");
        assert_check(&reply, "managed memory", "note", "uncached");
        assert_check(&reply, "host memory", "note", "uncached");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn managed_memory_fails_where_device_memory_would_pass() {
    let reply =
        Machine::new(Hip::newest(), "gfx906").setclash("doctor --memory managed").exits(3).json;
    assert_check(&reply, "controls", "failed", "--memory device");
    assert_check(&reply, "device memory", "note", "cached: a line just loaded takes 2");
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn one_fault_does_not_hide_the_next() {
    let machine = Machine::new(Hip::newest(), "gfx908").with("STANDIN_FAULTS", "no-kfd-permission");
    let machine = machine.with("SETCLASH_ASSEMBLER", "llvm").with("PATH", "");
    let reply = machine.setclash("doctor --bundle bundle.json").exits(1).json;
    assert_check(&reply, "runtime", "ok", "HIP");
    assert_check(&reply, "permissions", "failed", "--group-add");
    assert_check(&reply, "target", "ok", "gfx908");
    assert_check(&reply, "assembler", "failed", "apt install llvm lld");
    assert!(
        std::fs::read_to_string(machine.path("bundle.json"))
            .unwrap()
            .contains("no permission to open /dev/kfd")
    );
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn an_unsupported_target_is_named() {
    let reply = Machine::new(Hip::newest(), "gfx1034").setclash("doctor").exits(1).json;
    assert_check(&reply, "target", "failed", "`gfx1034`, which is not supported");
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_hung_kernel_still_leaves_a_bundle() {
    let machine = Machine::new(Hip::newest(), "gfx906")
        .with("STANDIN_FAULTS", "hang")
        .with("SETCLASH_KERNEL_TIMEOUT", "0.5");
    let reply = machine.setclash("doctor --bundle bundle.json").exits(1).json;
    assert_check(&reply, "controls", "failed", "did not end");
    assert!(machine.path("bundle.json").exists());
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_bundles_page_names_a_missing_profiler_a_device_fault_and_the_versions() {
    let hip = Hip::newest();
    for (fault, status, cause) in [
        ("", 0, "no profiler found: no rocprofv3 or"),
        ("frozen-clock", 1, "the clock of hip:0 stands still"),
        ("corrupt-loads", 1, "the kernel setclash_ring_plain returned the checksum 0x"),
        ("no-kfd-permission", 1, "no permission to open /dev/kfd"),
    ] {
        let machine = Machine::new(hip, "gfx906").with("STANDIN_FAULTS", fault);
        machine.setclash("doctor --bundle bundle.json").exits(status);
        machine.setclash("report bundle.json --out page").exits(0);
        let page = std::fs::read_to_string(machine.path("page/index.html")).unwrap();
        for words in [cause, hip.version(), "comgr"] {
            assert!(page.contains(words), "{fault}: `{words}` is not in the page");
        }
    }
}
