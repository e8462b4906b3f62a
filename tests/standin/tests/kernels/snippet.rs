//! Makes a kernel of a few lines of assembly, to test the executor itself.

use setclash_standin::{Caches, CodeObject, Gpu, Kernel, Launch, MemoryKind, Report, Target};

use crate::source::Source;

pub struct Snippet {
    pub gpu: Gpu,
    /// 2 MiB of cached memory, aligned to as much.
    pub buffer: u64,
    /// 64 bytes of host memory.
    pub out: u64,
    kernel: Kernel,
}

impl Snippet {
    /// `body` finds `buffer` in s[4:5], `out` in s[6:7] and the lane's number in v0. Before gfx10,
    /// s2 is the workgroup's number.
    pub fn new(target: &str, body: &str, plant: impl FnOnce(&mut Caches)) -> Self {
        let (wave_size, directives) = match target {
            "gfx900" | "gfx906" | "gfx908" => (64, ""),
            "gfx90a" | "gfx942" | "gfx950" => (64, ".amdhsa_accum_offset 12"),
            _ => (32, ".amdhsa_wavefront_size32 1\n.amdhsa_user_sgpr_count 15"),
        };
        let text = format!(
            "
    .text
    .globl snippet
    .p2align 8
    .type snippet,@function
snippet:
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    {body}
    s_endpgm
    .rept 256
    s_nop 0
    .endr

    .rodata
    .p2align 6
    .amdhsa_kernel snippet
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_kernarg_size 16
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 24
        {directives}
    .end_amdhsa_kernel

    .amdgpu_metadata
---
amdhsa.version: [1, 1]
amdhsa.kernels:
  - .name: snippet
    .symbol: snippet.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 128
    .wavefront_size: {wave_size}
    .vgpr_count: 12
    .sgpr_count: 30
    .args:
      - {{ .offset: 0, .size: 8, .value_kind: global_buffer }}
      - {{ .offset: 8, .size: 8, .value_kind: global_buffer }}
...
    .end_amdgpu_metadata
"
        );
        let source =
            Source { target: target.to_owned(), variant: String::new(), module: None, text };
        let kernel = CodeObject::from_file(&source.assemble()).unwrap().kernel("snippet").unwrap();
        let target = Target::named(target).unwrap();
        let mut caches = Caches::of(target);
        plant(&mut caches);
        let mut gpu = Gpu::new(target, caches);
        (gpu.records_accesses, gpu.instruction_limit) = (true, 100_000);
        let buffer = gpu.memory.allocate(2 << 20, MemoryKind::Cached).unwrap();
        let out = gpu.memory.allocate(64, MemoryKind::Uncached).unwrap();
        Self { gpu, buffer, out, kernel }
    }

    pub fn run(&mut self, workgroups: u32, workgroup_size: u32) -> Report {
        let arguments = &[self.buffer, self.out].map(u64::to_le_bytes).concat();
        let launch = Launch { arguments, workgroups, workgroup_size, dynamic_lds: 0 };
        self.gpu.run(&self.kernel, launch).unwrap_or_else(|fault| panic!("{fault}"))
    }

    pub fn words<const COUNT: usize>(&self, address: u64) -> [u32; COUNT] {
        let bytes = self.gpu.memory.read(address, 4 * COUNT as u64).unwrap();
        std::array::from_fn(|word| u32::from_le_bytes(bytes[4 * word..][..4].try_into().unwrap()))
    }
}
