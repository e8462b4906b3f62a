//! How each generation spells the steps that kernels are made of. Every snippet fills the `{name}`
//! of its field in the text, and may hold other names itself.

use crate::cache::Generation;

/// Declares [`Dialect`], and `snippets`, which lists each snippet under its field's name.
macro_rules! dialect {
    ($($(#[$comment:meta])* $name:ident,)*) => {
        pub struct Dialect {
            $($(#[$comment])* pub $name: &'static str,)*
            pub lanes: &'static [(&'static str, &'static str)],
            pub clock: Clock,
            /// Cache modifiers are the values of `th:` and `scope:`, not bits.
            pub has_fields: bool,
            /// Rewriting an SGPR that a VALU has read takes a wait, which `guards` adds.
            pub guards_sgprs: bool,
            /// The last word of a buffer descriptor for raw 32-bit data.
            pub buffer_format: u32,
        }

        impl Dialect {
            pub fn snippets(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
                [$((stringify!($name), self.$name)),*].into_iter().chain(self.lanes.iter().copied())
            }
        }
    };
}

dialect! {
    load,
    /// Of this many bytes. A narrow value is extended with zeros.
    load_1,
    load_2,
    load_8,
    load_16,
    flat_load,
    store,
    store_1,
    store_2,
    store_8,
    store_16,
    atomic_add,
    atomic_swap,
    /// The modifiers with which an atomic returns the old value.
    returning,
    lds_read,
    lds_write,
    /// Of this many words.
    scalar_load_1,
    scalar_load_2,
    scalar_load_4,
    /// 32 bits times 32, plus 64.
    multiply_add,
    loads_done,
    stores_done,
    lds_done,
    scalar_loads_done,
    loads_and_lds_done,
    barrier,
    /// Empties every vector cache in front of L2.
    invalidate_l1,
    invalidation_done,
    /// Ends the fill, where some load may drop a dirty line.
    write_back,
    /// The register in which a wave finds its workgroup's number.
    workgroup_id,
    /// The part of the hardware's id that names the compute unit, and what clears the rest of s20.
    unit_register,
    unit_bits,
    /// The directive that keeps a workgroup's waves on one compute unit.
    one_unit,
    /// What follows the last kernel, as much as LLVM puts there.
    padding,
    padding_words,
}

#[derive(Clone, Copy)]
pub enum Clock {
    /// 64 bits, by way of the scalar cache.
    Memtime,
    /// A hardware register, of this many bits.
    Register(&'static str, u32),
}

const WAVE64: &[(&str, &str)] = &[
    ("wave", "64"),
    ("wave_shift", "6"),
    ("mask", "b64"),
    ("exec", "exec"),
    ("vcc", "vcc"),
    ("first_lane", "s[10:11]"),
    ("all_lanes", "s[16:17]"),
    ("row_lanes", "s[20:21]"),
    ("carry", "s[22:23]"),
    ("add", "v_add_u32"),
    ("add_carry", "v_addc_co_u32"),
    ("wave_directive", ""),
];

const WAVE32: &[(&str, &str)] = &[
    ("wave", "32"),
    ("wave_shift", "5"),
    ("mask", "b32"),
    ("exec", "exec_lo"),
    ("vcc", "vcc_lo"),
    ("first_lane", "s10"),
    ("all_lanes", "s16"),
    ("row_lanes", "s20"),
    ("carry", "s22"),
    ("add", "v_add_nc_u32"),
    ("add_carry", "v_add_co_ci_u32"),
    ("wave_directive", ".amdhsa_wavefront_size32 1"),
];

const GFX9: Dialect = Dialect {
    load: "global_load_dword",
    load_1: "global_load_ubyte",
    load_2: "global_load_ushort",
    load_8: "global_load_dwordx2",
    load_16: "global_load_dwordx4",
    flat_load: "flat_load_dword",
    store: "global_store_dword",
    store_1: "global_store_byte",
    store_2: "global_store_short",
    store_8: "global_store_dwordx2",
    store_16: "global_store_dwordx4",
    atomic_add: "global_atomic_add",
    atomic_swap: "global_atomic_swap",
    returning: "glc",
    lds_read: "ds_read_b32",
    lds_write: "ds_write_b32",
    scalar_load_1: "s_load_dword",
    scalar_load_2: "s_load_dwordx2",
    scalar_load_4: "s_load_dwordx4",
    multiply_add: "v_mad_u64_u32",
    loads_done: "s_waitcnt vmcnt(0)",
    stores_done: "s_waitcnt vmcnt(0)",
    lds_done: "s_waitcnt lgkmcnt(0)",
    scalar_loads_done: "s_waitcnt lgkmcnt(0)",
    loads_and_lds_done: "s_waitcnt vmcnt(0) lgkmcnt(0)",
    barrier: "s_barrier",
    invalidate_l1: "buffer_wbinvl1",
    invalidation_done: "s_waitcnt vmcnt(0)",
    write_back: "",
    workgroup_id: "s{user_sgprs}",
    // CU_ID, SH_ID and SE_ID.
    unit_register: "hwreg(HW_REG_HW_ID, 8, 8)",
    unit_bits: "",
    one_unit: "",
    padding: "s_nop 0",
    padding_words: "256",
    lanes: WAVE64,
    clock: Clock::Memtime,
    has_fields: false,
    guards_sgprs: false,
    // DATA_FORMAT 32.
    buffer_format: 4 << 15,
};

const GFX94: Dialect = Dialect { invalidate_l1: "buffer_inv sc1", returning: "sc0", ..GFX9 };

const GFX10: Dialect = Dialect {
    stores_done: "s_waitcnt_vscnt null, 0",
    // The farther cache first, as in LLVM's fences. The manuals leave the counter unclear.
    invalidate_l1: "buffer_gl1_inv\n    buffer_gl0_inv",
    invalidation_done: "s_waitcnt vmcnt(0)\n    s_waitcnt_vscnt null, 0",
    // The low bit of SIMD_ID, then WGP_ID, SA_ID and SE_ID, as HIP's `__smid` reads them.
    unit_register: "hwreg(HW_REG_HW_ID1, 8, 13)",
    unit_bits: "s_and_b32 s20, s20, 0x1d3d",
    one_unit: ".amdhsa_workgroup_processor_mode 0",
    padding: "s_code_end",
    padding_words: "64",
    lanes: WAVE32,
    // A 32-bit FORMAT, RESOURCE_LEVEL 1, and OOB_SELECT for raw buffers.
    buffer_format: 20 << 12 | 1 << 24 | 3 << 28,
    ..GFX9
};

const GFX11: Dialect = Dialect {
    load: "global_load_b32",
    load_1: "global_load_u8",
    load_2: "global_load_u16",
    load_8: "global_load_b64",
    load_16: "global_load_b128",
    flat_load: "flat_load_b32",
    store: "global_store_b32",
    store_1: "global_store_b8",
    store_2: "global_store_b16",
    store_8: "global_store_b64",
    store_16: "global_store_b128",
    atomic_add: "global_atomic_add_u32",
    atomic_swap: "global_atomic_swap_b32",
    lds_read: "ds_load_b32",
    lds_write: "ds_store_b32",
    scalar_load_1: "s_load_b32",
    scalar_load_2: "s_load_b64",
    scalar_load_4: "s_load_b128",
    padding_words: "128",
    clock: Clock::Register("hwreg(HW_REG_SHADER_CYCLES, 0, 20)", 20),
    // RESOURCE_LEVEL is gone.
    buffer_format: 20 << 12 | 3 << 28,
    ..GFX10
};

/// `s_waitcnt` still assembles here, but waits for everything, so nothing may fall back on it.
const GFX12: Dialect = Dialect {
    returning: "th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
    multiply_add: "v_mad_co_u64_u32",
    loads_done: "s_wait_loadcnt 0",
    stores_done: "s_wait_storecnt 0",
    lds_done: "s_wait_dscnt 0",
    scalar_loads_done: "s_wait_kmcnt 0",
    loads_and_lds_done: "s_wait_loadcnt_dscnt 0",
    barrier: "s_barrier_signal -1\n    s_barrier_wait -1",
    invalidate_l1: "global_inv scope:SCOPE_DEV",
    invalidation_done: "s_wait_loadcnt 0",
    write_back: "s_mov_b32 exec_lo, 1\n    global_wb scope:SCOPE_SYS  ; a last-use load drops a dirty line\n    {stores_done}",
    workgroup_id: "ttmp9",
    // Its upper half cannot be read in the same instant, and differences do not need it.
    clock: Clock::Register("hwreg(HW_REG_SHADER_CYCLES_LO)", 32),
    has_fields: true,
    guards_sgprs: true,
    ..GFX11
};

impl Dialect {
    pub fn of(generation: Generation) -> &'static Self {
        match generation {
            Generation::Gfx9 => &GFX9,
            Generation::Gfx94 => &GFX94,
            Generation::Gfx10 => &GFX10,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx12 => &GFX12,
        }
    }
}
