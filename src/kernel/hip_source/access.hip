__device__ inline __attribute__((always_inline)) void {function}(const char* address, uint32_t* cycles) {
    uint32_t word;
#ifdef UNTIMED
    asm volatile("{instructions}"
                 : [word] "=&v"(word) : {inputs} : "memory");
    (void)cycles;
#else
    uint64_t start, end;
    asm volatile("s_waitcnt vmcnt(0) lgkmcnt(0)\n\t"
                 "s_memtime %[start]\n\t"
                 "s_waitcnt lgkmcnt(0)\n\t"
                 "{instructions}\n\t"
                 "s_memtime %[end]\n\t"
                 "s_waitcnt lgkmcnt(0)"
                 : [word] "=&v"(word), [start] "=&s"(start), [end] "=&s"(end)
                 : {inputs} : "memory");
    *cycles = (uint32_t)(end - start);
#endif
}
