//! What the manuals say of each AMD target, written apart from the product's table.

/// Fields of modifiers. The words in one string exclude each other.
type Fields = &'static [&'static str];

#[derive(Clone, Copy)]
pub struct Target {
    pub name: &'static str,
    /// The modifiers that pass L1 by.
    pub bypass: &'static str,
    /// Variants that `emit` writes by default.
    pub variants: usize,
    pub loads: Fields,
    pub stores: Fields,
    pub atomics: Fields,
    /// The modifier with which an atomic returns the old value.
    pub returning: &'static str,
    /// What empties every vector cache in front of L2.
    pub invalidation: &'static [&'static str],
}

const fn with_bits(name: &'static str, bits: Fields, bypass: &'static str) -> Target {
    Target {
        name,
        bypass,
        variants: 1 << bits.len(),
        loads: bits,
        stores: bits,
        atomics: bits,
        returning: bits[0],
        invalidation: &["buffer_wbinvl1"],
    }
}

const GFX900: Target = with_bits("gfx900", &["glc", "slc"], "glc");
const GFX942: Target = Target {
    invalidation: &["buffer_inv sc1"],
    ..with_bits("gfx942", &["sc0", "sc1", "nt"], "sc1")
};
const GFX1100: Target = Target {
    invalidation: &["buffer_gl1_inv", "buffer_gl0_inv"],
    ..with_bits("gfx1100", &["glc", "slc", "dlc"], "glc")
};

pub const TARGETS: [Target; 10] = [
    GFX900,
    Target { name: "gfx906", ..GFX900 },
    Target { name: "gfx908", ..GFX900 },
    Target { name: "gfx90a", ..GFX900 },
    GFX942,
    Target { name: "gfx950", ..GFX942 },
    Target { name: "gfx1030", bypass: "glc dlc", atomics: &["glc", "slc"], ..GFX1100 },
    GFX1100,
    Target { name: "gfx1151", ..GFX1100 },
    Target {
        name: "gfx1201",
        bypass: "dev",
        variants: 6,
        loads: &["se dev sys", "nt ht lu nt-rt rt-nt nt-ht"],
        stores: &["se dev sys", "nt ht wb nt-rt rt-nt nt-ht nt-wb"],
        atomics: &["se dev sys", "nt", "return"],
        returning: "return",
        invalidation: &["global_inv dev"],
    },
];

/// Targets with the instructions of one of those.
pub const SIBLINGS: [&str; 8] =
    ["gfx1031", "gfx1032", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1152", "gfx1200"];

/// Every way to take at most one word from each field.
pub fn combinations(fields: Fields) -> Vec<Vec<&'static str>> {
    let mut all = vec![Vec::new()];
    for field in fields {
        let longer =
            |chosen: Vec<_>| field.split(' ').map(move |word| [&chosen[..], &[word]].concat());
        all.extend(all.clone().into_iter().flat_map(longer));
    }
    all
}

/// The cache modifiers in one word of a disassembly, if it has any.
pub fn bits_of(word: &str) -> Option<String> {
    let value = match word {
        "glc" | "slc" | "dlc" | "scc" | "sc0" | "sc1" | "nt" => word,
        "th:TH_LOAD_BYPASS" => "lu",
        "th:TH_STORE_BYPASS" => "wb",
        "th:TH_ATOMIC_NT_RETURN" => "nt return",
        _ => ["scope:SCOPE_", "th:TH_LOAD_", "th:TH_STORE_", "th:TH_ATOMIC_"]
            .iter()
            .find_map(|prefix| word.strip_prefix(prefix))?,
    };
    Some(value.to_lowercase().replace('_', "-"))
}

pub fn gfx9_name(mnemonic: &str) -> String {
    let renamed = [
        ("load_u8", "load_ubyte"),
        ("load_d16_u8", "load_ubyte"),
        ("load_u16", "load_ushort"),
        ("load_d16_b16", "load_ushort"),
        ("load_b32", "load_dword"),
        ("load_b64", "load_dwordx2"),
        ("store_b32", "store_dword"),
        ("atomic_add_u32", "atomic_add"),
    ];
    renamed.iter().fold(mnemonic.to_owned(), |name, (new, old)| name.replace(new, old))
}
