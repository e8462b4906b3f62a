; setclash kernels for {target}, {contents}. Written by `setclash emit`.
;
;   llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={target} --amdhsa-code-object-version=4 -filetype=obj k.s -o k.o
;   ld.lld -shared k.o -o k.hsaco
;
; Every kernel takes these 40 bytes of arguments, and uses them so unless its own comment differs:
;    0  buffer  s[4:5]  the buffer under test; a granule g stands for the address buffer + 32 g
;    8  table   s[6:7]  32-bit words, copied to LDS first so that reading them disturbs no cache
;   16  out     s[8:9]  word 0: the sum of every word loaded from the buffer; word 1: see `zero`;
;                       words 2-3: a ring's time; from word 4: the table again, with times
;                       written over granules
;   24  words   s12     words in the table, at most 8192
;   28  first   s13     see each kernel
;   32  second  s14     see each kernel
;   36  zero    s15     0, or the pin of a kernel that measures with one workgroup
;
; A place is the die's number << {die_shift}, with the bits of the hardware's id that name the compute unit.
; With no pin, a measuring kernel runs wherever it lands. A pin holds a place in bits 0-15; bit 16 if
; any compute unit of that die will do; and from bit 17 on a ticket, unlike the last launch's. Each
; workgroup that lands there swaps the pin into the word before the buffer, and runs unless it was
; there already. The one that runs puts its place, plus 1, in word 1 of out.
;
; Loads of the buffer under test are those into v6. No timer waits for a load, so each is waited
; for before the reading that ends its time.

    .amdgcn_target "amdgcn-amd-amdhsa--{target}"
