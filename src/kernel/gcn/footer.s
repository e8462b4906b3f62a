; The instruction prefetcher reads past the last kernel.
    .text
    .rept {padding_words}
    {padding}
    .endr

    .amdgpu_metadata
---
amdhsa.version: [1, 1]
amdhsa.target: amdgcn-amd-amdhsa--{target}
amdhsa.kernels:
{kernels}
...
    .end_amdgpu_metadata
