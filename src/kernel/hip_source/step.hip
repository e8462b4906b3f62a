__device__ inline __attribute__((always_inline)) void {function}() {
    asm volatile("{instructions}"
                 : : : "memory");
}
