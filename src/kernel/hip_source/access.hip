__device__ inline __attribute__((always_inline)) void {function}(const char* address, uint32_t* cycles) {
    uint32_t word;
#ifdef UNTIMED
    asm volatile("{instructions}"
                 : [word] "=&v"(word) : {inputs} : "memory");
    (void)cycles;
#else
    {clock_type} start, end;
    asm volatile("{timed_instructions}"
                 : [word] "=&v"(word), [start] "=&s"(start), [end] "=&s"(end)
                 : {inputs} : "memory");
    *cycles = (uint32_t)(end - start){clock_mask};
#endif
}
