//! AMD GPUs, through the HIP runtime.

mod access;
mod api;
mod discovery;
mod hsa;
mod kfd;
mod report;
mod runtime;
mod setup;
mod status;

use std::ffi::c_int;

use super::gpu::{Gpu, driver_version};
use super::{Device, Listing};
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::kernel::Assembler;
use crate::record::{Backend, Description};
use crate::rocm;
use api::{Api, Properties};
use discovery::Sighting;
use report::Pci;
use runtime::Hip;
pub use setup::examine;
use status::Status;

/// Every device that HIP sees. The error says why there is no runtime or no GPU.
pub fn list() -> Result<Vec<Listing>> {
    let (api, count) = start()?;
    let listing = |ordinal| match sight(api, ordinal) {
        Ok(sighting) => Listing {
            id: sighting.id(),
            backend: Backend::Hip,
            name: sighting.display_name(),
            target: sighting.claimed().to_owned(),
            usable: prepare(api, &sighting)
                .map(|(_, description)| description)
                .map_err(|error| error.to_string()),
        },
        Err(error) => Listing {
            id: format!("hip:{ordinal}"),
            backend: Backend::Hip,
            name: "AMD GPU".to_owned(),
            target: "unknown".to_owned(),
            usable: Err(error.to_string()),
        },
    };
    let mut listings: Vec<Listing> = (0..count).map(listing).collect();
    // `auto` takes the first that it can use.
    listings.sort_by_key(|gpu| {
        discovery::supported(&gpu.target).is_some_and(|target| target.companion)
    });
    Ok(listings)
}

pub fn open(ordinal: usize) -> Result<Box<dyn Device>> {
    let (api, count) = start()?;
    if ordinal >= count {
        let filters: String =
            access::filters().iter().map(|filter| format!(" under {filter}")).collect();
        return Err(Error::device(format!(
            "there is no hip:{ordinal}, as HIP sees {count} GPU(s){filters} and counts from 0; `setclash devices` lists them"
        )));
    }
    let sighting = sight(api, ordinal)?;
    let (hip, description) =
        prepare(api, &sighting).map_err(|error| error.within(sighting.id()))?;
    let target = Target::find(&description.target)?;
    Ok(Box::new(Gpu::new(hip, description, target)?))
}

/// Whether the kernel shows a supported GPU, whatever the state of the runtime. A small integrated
/// one does not count, or it would keep `auto` from another vendor's card.
pub fn gpu_present() -> bool {
    let target = |gpu: &report::Report| discovery::supported(gpu.target.as_deref()?);
    kfd::gpus().iter().filter_map(target).any(|target| !target.companion)
}

/// Starts the runtime, and counts its devices: at least one.
fn start() -> Result<(&'static Api, usize)> {
    let api = Api::get().map_err(Error::device)?;
    let mut count: c_int = 0;
    // SAFETY: the flags must be 0, and the pointer is to a live integer.
    let status = Status(unsafe {
        match (api.hipInit)(0) {
            0 => (api.hipGetDeviceCount)(&raw mut count),
            failure => failure,
        }
    });
    if status == Status::SUCCESS && count > 0 {
        return Ok((api, count as usize));
    }
    let gpus = kfd::gpus();
    let reason = access::why_no_gpu(&gpus).unwrap_or_else(|| {
        let targets: Vec<&str> = gpus.iter().filter_map(|gpu| gpu.target.as_deref()).collect();
        let remedy = match discovery::override_is_set() {
            true => "unset HSA_OVERRIDE_GFX_VERSION",
            false if gpus.len() > 1 => "set ROCM_PATH to a ROCm release that supports them all, or pick one with ROCR_VISIBLE_DEVICES",
            false => "set ROCM_PATH to a ROCm release that supports it",
        };
        format!(
            "it answers {status}, though the driver has {}; {remedy}, or {}",
            targets.join(", "),
            status.remedy()
        )
    });
    Err(Error::device(format!("the HIP runtime sees no AMD GPU: {reason}")))
}

fn sight(api: &Api, ordinal: usize) -> Result<Sighting> {
    let (mut properties, mut address) = (Properties::ZERO, [0u8; 64]);
    // SAFETY: `Properties` is larger than any runtime's struct, and any bytes are valid in it.
    let status =
        unsafe { (api.hipGetDeviceProperties)((&raw mut properties).cast(), ordinal as c_int) };
    Status(status).check("hipGetDeviceProperties")?;
    // SAFETY: the length is the buffer's. After a failure the text does not parse, and nothing is matched.
    unsafe {
        (api.hipDeviceGetPCIBusId)(
            address.as_mut_ptr().cast(),
            address.len() as c_int,
            ordinal as c_int,
        )
    };
    let pci = Pci::parse(&rocm::c_text(&address));
    let [hsa, kfd] = [hsa::gpus(), kfd::gpus()].map(|reports| pci?.find(&reports).cloned());
    let mut sighting = Sighting {
        ordinal,
        name: rocm::c_text(&properties.name),
        pci,
        overridden: discovery::override_is_set(),
        ..Sighting::default()
    };
    let target_id = rocm::c_text(&properties.target_id);
    if target_id.starts_with("gfx") {
        sighting.target_id = target_id;
        sighting.integrated = properties.integrated != 0;
        sighting.memory = (properties.memory > 0).then_some(properties.memory as u64);
        sighting.clock_mhz =
            (properties.clock_khz > 0).then(|| f64::from(properties.clock_khz) / 1e3);
    } else {
        // The struct has another layout, so only the name at its start can be trusted.
        sighting.target_id =
            hsa.as_ref().and_then(|hsa| hsa.target.clone()).unwrap_or("unknown".to_owned());
    }
    Ok(Sighting { hsa, kfd, ..sighting })
}

/// All that comes before the first use of the device.
fn prepare(api: &Api, sighting: &Sighting) -> Result<(Hip, Description)> {
    let (target, mut description) = sighting.describe().map_err(Error::device)?;
    let assembler = Assembler::find(target)?;
    description.details.insert("runtime".to_owned(), api.version());
    description.details.insert("assembler".to_owned(), assembler.version().to_owned());
    description.driver = Some(driver_version("amdgpu", &api.version()));
    Ok((Hip::new(*api, sighting, target, assembler), description))
}
