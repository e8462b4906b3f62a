//! The MessagePack note from which the runtime learns a kernel's arguments and needs.

use rmpv::Value;

use crate::fault::{Fault, Result, Rule};

/// One kernel argument.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Empty if the metadata gives none.
    pub name: String,
    /// Bytes from the start of the arguments.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// `global_buffer`, `by_value` and so on.
    pub kind: String,
}

/// What the note says about one kernel.
#[derive(Clone, Debug)]
pub struct Metadata {
    /// The name that `hipModuleGetFunction` takes.
    pub name: String,
    /// The symbol of the descriptor.
    pub symbol: String,
    /// In the order of the launch's parameters.
    pub arguments: Vec<Argument>,
    /// Bytes of arguments.
    pub kernarg_size: u32,
    /// Bytes of LDS for each workgroup.
    pub lds_size: u32,
    /// VGPRs in use.
    pub vgprs: u32,
    /// SGPRs in use.
    pub sgprs: u32,
    /// Lanes of a wave.
    pub wavefront_size: u32,
    /// The most work-items that a workgroup may have.
    pub max_workgroup_size: u32,
}

fn lacks(key: &str) -> Fault {
    Fault::new(Rule::BadCodeObject, format!("the metadata lacks {key}"))
}

fn number(map: &Value, key: &str) -> Result<u32> {
    map[key].as_u64().and_then(|value| value.try_into().ok()).ok_or_else(|| lacks(key))
}

fn text(map: &Value, key: &str) -> Result<String> {
    map[key].as_str().map(str::to_owned).ok_or_else(|| lacks(key))
}

fn argument(map: &Value) -> Result<Argument> {
    Ok(Argument {
        name: text(map, ".name").unwrap_or_default(),
        offset: number(map, ".offset")?,
        size: number(map, ".size")?,
        kind: text(map, ".value_kind")?,
    })
}

fn kernel(map: &Value) -> Result<Metadata> {
    Ok(Metadata {
        name: text(map, ".name")?,
        symbol: text(map, ".symbol")?,
        arguments: map[".args"]
            .as_array()
            .into_iter()
            .flatten()
            .map(argument)
            .collect::<Result<_>>()?,
        kernarg_size: number(map, ".kernarg_segment_size")?,
        lds_size: number(map, ".group_segment_fixed_size")?,
        vgprs: number(map, ".vgpr_count")?,
        sgprs: number(map, ".sgpr_count")?,
        wavefront_size: number(map, ".wavefront_size")?,
        max_workgroup_size: number(map, ".max_flat_workgroup_size")?,
    })
}

pub(super) fn parse(mut note: &[u8]) -> Result<Vec<Metadata>> {
    let root = rmpv::decode::read_value(&mut note).map_err(|error| {
        Fault::new(Rule::BadCodeObject, format!("unreadable metadata: {error}"))
    })?;
    let kernels = root["amdhsa.kernels"].as_array().ok_or_else(|| lacks("amdhsa.kernels"))?;
    kernels.iter().map(kernel).collect()
}
