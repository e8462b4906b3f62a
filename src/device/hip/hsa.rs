//! Asks the HSA runtime under HIP for what HIP has no query for. Numbers are from `hsa.h` and `hsa_ext_amd.h`.

use std::ffi::c_void;

use super::report::{Pci, Report};
use crate::rocm::{self, function_table};

const INFO_NAME: u32 = 0;
const INFO_DEVICE: u32 = 17;
const INFO_CACHE_SIZE: u32 = 18;
const AMD_INFO_CACHELINE_SIZE: u32 = 0xa001;
const AMD_INFO_COMPUTE_UNIT_COUNT: u32 = 0xa002;
const AMD_INFO_BDFID: u32 = 0xa006;
const AMD_INFO_DOMAIN: u32 = 0xa00f;
const AMD_INFO_NUM_XCC: u32 = 0xa111;
const DEVICE_TYPE_GPU: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Agent(u64);

function_table!(Api {
    hsa_iterate_agents(unsafe extern "C" fn(Agent, *mut c_void) -> u32, *mut c_void) -> u32;
    hsa_agent_get_info(Agent, u32, *mut c_void) -> u32;
});

/// The GPUs of the HSA runtime that HIP has started; none if it has not.
pub fn gpus() -> Vec<Report> {
    unsafe extern "C" fn collect(agent: Agent, agents: *mut c_void) -> u32 {
        // SAFETY: this is the vector that `gpus` passed, and nothing else borrows it meanwhile.
        unsafe { (*agents.cast::<Vec<Agent>>()).push(agent) };
        0
    }

    let library = rocm::resident("libhsa-runtime64.so.1");
    // SAFETY: the table follows `hsa.h`.
    let Some(api) = library.and_then(|library| unsafe { Api::load(library) }.ok()) else {
        return Vec::new();
    };
    let mut agents: Vec<Agent> = Vec::new();
    // SAFETY: the callback ends before the call does. Before HSA starts, the call only returns an error.
    unsafe { (api.hsa_iterate_agents)(collect, (&raw mut agents).cast()) };
    agents.into_iter().filter_map(|agent| report(&api, agent)).collect()
}

fn report(api: &Api, agent: Agent) -> Option<Report> {
    let words = |attribute| {
        let mut words = [0u32; 16];
        // SAFETY: the longest attribute asked for, the name, has 64 bytes.
        let status =
            unsafe { (api.hsa_agent_get_info)(agent, attribute, words.as_mut_ptr().cast()) };
        (status == 0).then_some(words)
    };
    let figure = |attribute, place: usize| {
        Some(u64::from(words(attribute)?[place])).filter(|&value| value > 0)
    };
    words(INFO_DEVICE).filter(|words| words[0] == DEVICE_TYPE_GPU)?;
    Some(Report {
        pci: Pci {
            domain: words(AMD_INFO_DOMAIN).map_or(0, |words| words[0]),
            location: words(AMD_INFO_BDFID)?[0],
        },
        target: words(INFO_NAME)
            .map(|words| rocm::c_text(words.map(u32::to_ne_bytes).as_flattened())),
        l2_size: figure(INFO_CACHE_SIZE, 1),
        line: figure(AMD_INFO_CACHELINE_SIZE, 0),
        l3_size: figure(INFO_CACHE_SIZE, 2),
        compute_units: figure(AMD_INFO_COMPUTE_UNIT_COUNT, 0),
        dies: figure(AMD_INFO_NUM_XCC, 0),
        render_minor: None,
    })
}
