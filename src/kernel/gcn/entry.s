    .text
    .globl {symbol}
    .p2align 8
    .type {symbol},@function
{symbol}:
