//! What the driver of a simulated device reports.

use super::file::is_file;
use super::planted::Planted;
use crate::cache::Grade;
use crate::kernel::Variant;
use crate::record::{Backend, Description, Figure, L2};

/// `name` follows `sim:`.
pub fn describe(name: &str, planted: &Planted) -> Description {
    let target = planted.target;
    let mut l2 = L2::from(target);
    if planted.reported_size != l2.size.value {
        l2.size = Figure::new(planted.reported_size, Grade::Reported, "the simulated driver");
    }
    let digest = is_file(name).then(|| planted.digest());
    Description {
        id: format!("sim:{name}"),
        name: format!("simulated {}", planted.name),
        target: target.name.to_owned(),
        l2_variant: Variant::l2(target).to_string(),
        dies: Some(1),
        compute_units: Some(planted.compute_units),
        l3: planted.l3_size.map(|size| Figure::new(size, Grade::Reported, "the simulated driver")),
        driver: Some(format!("the simulator of setclash {}", env!("CARGO_PKG_VERSION"))),
        details: digest.iter().map(|digest| ("digest".to_owned(), digest.clone())).collect(),
        digest,
        ..Description::blank(Backend::Sim, l2)
    }
}
