//! From what `--device` says to an open device.

use super::cpu::Cpu;
use super::sim::Sim;
use super::{Device, Listing, cuda, hip};
use crate::cache::{Processor, Target};
use crate::error::{Error, Result};
use crate::record::{Backend, Description};

const SIMULATED_PRESETS: [&str; 4] = ["mi100", "mi100-fitted", "mi100-hashed", "vega20"];

/// Opens `auto`, `hip:N`, `cuda:N`, `cpu` or `sim:…`. `seed` matters to a simulated device only.
pub fn open(id: &str, seed: u64) -> Result<Box<dyn Device>> {
    let (kind, rest) =
        id.trim().split_once(':').map_or((id.trim(), None), |(kind, rest)| (kind, Some(rest)));
    let ordinal = rest.unwrap_or("0").parse();
    match (kind.to_ascii_lowercase().as_str(), rest, ordinal) {
        ("auto", None, _) => match first_gpu()? {
            Ok(id) => open(&id, seed),
            Err(reasons) => Err(Error::device(format!(
                "there is no usable GPU:\n{reasons}\nWithout one, use --device cpu or --device sim:mi100"
            ))),
        },
        ("hip", _, Ok(ordinal)) => hip::open(ordinal),
        ("cuda", _, Ok(ordinal)) => cuda::open(ordinal),
        ("cpu", None, _) => Ok(Box::new(Cpu::open())),
        ("sim", Some(name), _) => Ok(Box::new(Sim::open(name, seed)?)),
        _ => Err(Error::input(format!(
            "unknown device `{id}`; use auto, hip:N, cuda:N, cpu, sim:mi100, sim:vega20, sim:mi100-fitted, sim:mi100-hashed, sim:TARGET or sim:FILE.toml"
        ))),
    }
}

/// The id of the first supported GPU, AMD first; or, a line each, why there is none.
/// A supported AMD card that the runtime cannot reach is an error, never passed over.
pub fn first_gpu() -> Result<Result<String, String>> {
    let mut skipped = Vec::new();
    for (vendor, list) in [("hip", hip::list as fn() -> _), ("cuda", cuda::list)] {
        let listings = match list() {
            Ok(listings) => listings,
            Err(error) if vendor == "hip" && hip::gpu_present() => return Err(error),
            Err(error) => {
                skipped.push(format!("  {vendor}: {error}"));
                continue;
            }
        };
        let mut unsupported = Vec::new();
        for Listing { id, name, usable, .. } in listings {
            match usable {
                Err(reason) => unsupported.push(format!("{id} ({name}): {reason}")),
                Ok(_) => {
                    unsupported
                        .iter()
                        .for_each(|reason| crate::warn(format_args!("skipped {reason}")));
                    return Ok(Ok(id));
                }
            }
        }
        if vendor == "hip" && hip::gpu_present() {
            let reasons = unsupported.join("\n");
            return Err(Error::device(format!(
                "this machine has a supported AMD GPU, but none that HIP sees can be used:\n{reasons}"
            )));
        }
        skipped.extend(unsupported.iter().map(|reason| format!("  {reason}")));
    }
    Ok(Err(skipped.join("\n")))
}

/// Every GPU, a line for each vendor that has none, the CPU and the simulated presets.
pub fn list() -> Vec<Listing> {
    let mut listings = Vec::new();
    for (id, backend, name, found) in [
        ("hip", Backend::Hip, "AMD GPUs", hip::list()),
        ("cuda", Backend::Cuda, "NVIDIA GPUs", cuda::list()),
    ] {
        let absent = |error: Error| Listing {
            id: id.to_owned(),
            backend,
            name: name.to_owned(),
            target: String::new(),
            usable: Err(error.to_string()),
        };
        listings.extend(found.unwrap_or_else(|error| vec![absent(error)]));
    }
    let simulated = SIMULATED_PRESETS
        .iter()
        .filter_map(|name| Sim::open(name, 0).ok())
        .map(|sim| sim.describe().clone());
    listings.extend(std::iter::once(Cpu::open().describe().clone()).chain(simulated).map(
        |description| Listing {
            id: description.id.clone(),
            backend: description.backend,
            name: description.name.clone(),
            target: description.target.clone(),
            usable: Ok(description),
        },
    ));
    listings
}

/// Whose cache an open device has under test.
pub fn processor(description: &Description) -> Result<Processor> {
    Ok(match description.backend {
        Backend::Cpu => Processor::Cpu,
        Backend::Cuda => Target::nvidia().into(),
        Backend::Hip | Backend::Sim => Target::find(&description.target)?.into(),
    })
}
