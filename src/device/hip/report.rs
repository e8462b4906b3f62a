//! What one layer of the driver says about a GPU, and the PCI address by which layers are matched.

use std::fmt;

/// Ordinals differ between HIP, HSA and the kernel, as each filters and reorders; this does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pci {
    pub domain: u32,
    /// bus << 8 | device << 3 | function. A partition's number takes the function's place.
    pub location: u32,
}

impl Pci {
    /// Parses `0000:03:00.0`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
        let [domain, bus, device, function] = numbers.collect::<Option<Vec<_>>>()?[..] else {
            return None;
        };
        Some(Self { domain, location: bus << 8 | device << 3 | function })
    }

    /// The report for this address, else for another partition of the same card.
    pub fn find(self, reports: &[Report]) -> Option<&Report> {
        let card = |pci: Self| (pci.domain, pci.location >> 3);
        let exact = reports.iter().find(|report| report.pci == self);
        exact.or_else(|| reports.iter().find(|report| card(report.pci) == card(self)))
    }
}

impl fmt::Display for Pci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { domain, location } = self;
        write!(
            f,
            "{domain:04x}:{:02x}:{:02x}.{}",
            location >> 8 & 0xff,
            location >> 3 & 0x1f,
            location & 7
        )
    }
}

/// A figure that the layer lacks, or gives as 0, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub pci: Pci,
    pub target: Option<String>,
    pub l2_size: Option<u64>,
    pub line: Option<u64>,
    pub l3_size: Option<u64>,
    pub dies: Option<u64>,
    /// Over all dies.
    pub compute_units: Option<u64>,
    /// The N of `/dev/dri/renderDN`.
    pub render_minor: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_prints_as_it_parses() {
        let pci = Pci::parse("0001:C3:1f.2").unwrap();
        assert_eq!(pci, Pci { domain: 1, location: 0xc3fa });
        assert_eq!(pci.to_string(), "0001:c3:1f.2");
        assert_eq!([Pci::parse(""), Pci::parse("03:00.0")], [None, None]);
    }

    #[test]
    fn reports_are_matched_by_address_whatever_their_order() {
        let at = |text| Pci::parse(text).unwrap();
        let reports = ["0001:03:00.0", "0000:03:00.1", "0000:03:00.2"]
            .map(|text| Report { pci: at(text), ..Report::default() });
        assert_eq!(at("0000:03:00.2").find(&reports), Some(&reports[2]));
        assert_eq!(at("0000:03:00.0").find(&reports), Some(&reports[1]));
        assert_eq!(at("0000:04:00.0").find(&reports), None);
    }
}
