; The accesses of a kernel file, for {target}. Written by `setclash emit`.
;
;   llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={target} --amdhsa-code-object-version=4 -filetype=obj k.s -o k.o
;   ld.lld -shared k.o -o k.hsaco
;
; Its grid and its workgroups have one dimension, and it works out the file's three. It takes the
; address of the buffer, one that it ignores, that of `out`, and then 32-bit values, from s24 on:
;   0  the sum of the last thread's and the last block's indices. That thread puts the sum of what it
;      loaded and stored in word 0 of out. With 0xffffffff no thread does
;   1  0
; The others are strides and origins in bytes, of one word or two. A store writes what the fill put
; there: every word of granule g, which is 32 bytes, is g + {bias}.

    .amdgcn_target "amdgcn-amd-amdhsa--{target}"
