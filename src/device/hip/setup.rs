//! The parts of an AMD set-up, each examined alone, so that one fault does not hide the next.

use std::path::Path;

use super::api::Api;
use super::{access, discovery, kfd, sight, start};
use crate::cache::Target;
use crate::kernel::Assembler;

/// What was found, or the fault with its remedy.
type Finding = Result<String, String>;

/// Examines `hip:ordinal`, else the first supported GPU, by the name of each part.
pub fn examine(ordinal: Option<usize>) -> Vec<(&'static str, Finding)> {
    let target = target(ordinal);
    let mut findings = vec![
        ("runtime", Api::get().map(Api::version)),
        ("permissions", permissions()),
        ("target", target.clone().map(|target| target.title() + " is supported")),
    ];
    if let Ok(target) = target {
        let assembler = Assembler::find(target).map_err(|error| error.to_string());
        findings.push((
            "assembler",
            assembler.map(|found| format!("{} builds the kernels", found.version())),
        ));
    }
    findings
}

fn permissions() -> Finding {
    let gpus = kfd::gpus();
    if let Some(fault) =
        access::fault(Path::new(access::KFD)).or_else(|| access::render_fault(&gpus))
    {
        return despite(
            fault,
            start().ok().map(|(_, count)| count),
            Path::new(access::DXG).exists(),
        );
    }
    let nodes =
        gpus.iter().filter_map(access::render_node).filter(|node| access::fault(node).is_none());
    let nodes: String = nodes.map(|node| format!(", {}", node.display())).collect();
    Ok(format!("can open {}{nodes}", access::KFD))
}

/// If HIP lists GPUs, it has the access that it needs.
fn despite(fault: String, listed: Option<usize>, is_wsl: bool) -> Finding {
    let count = listed.ok_or(fault)?;
    Ok(match is_wsl {
        true => format!(
            "HIP lists {count} GPU(s) through WSL's {}, and needs no {}",
            access::DXG,
            access::KFD
        ),
        false => format!("HIP lists {count} GPU(s)"),
    })
}

/// By the runtime's word if it starts, else by the kernel's.
fn target(ordinal: Option<usize>) -> Result<&'static Target, String> {
    let mut targets: Vec<_> = match start() {
        Ok((api, count)) => (0..count)
            .filter(|&own| ordinal.is_none_or(|asked| asked == own || asked >= count))
            .map(|own| Ok(sight(api, own).map_err(|error| error.to_string())?.describe()?.0))
            .collect(),
        Err(_) => kfd::gpus()
            .into_iter()
            .filter_map(|gpu| gpu.target)
            .map(|name| {
                discovery::supported(&name)
                    .ok_or_else(|| discovery::unsupported(format_args!("`{name}`")))
            })
            .collect(),
    };
    targets.sort_by_key(|found| found.as_ref().map(|target| target.companion).map_err(drop));
    targets
        .into_iter()
        .next()
        .unwrap_or_else(|| Err("the kernel driver shows no AMD GPU".to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permissions_fail_only_where_hip_lists_no_gpu() {
        assert!(despite("no /dev/kfd".into(), Some(1), true).unwrap().contains("/dev/dxg"));
        assert!(!despite("no /dev/kfd".into(), Some(1), false).unwrap().contains("WSL"));
        assert_eq!(despite("no /dev/kfd".into(), None, true), Err("no /dev/kfd".into()));
    }
}
