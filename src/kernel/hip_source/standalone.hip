// One access sequence in one L2 set of {target}, with `{variant}` loads. Written by
// `setclash emit --standalone`. It makes only calls that HIP 4.0 has.
//
//   hipcc -O2 --offload-arch={target} {file} -o sequence && ./sequence
//
// With -DUNTIMED the kernel reads no clock and stores no times, so that the counters of a profiler
// or of gem5 see only these accesses and the instruction fetches.
//
// {placement} bank {bank}, set {set}
// under the textbook mapping of this cache:
//   {geometry}
// That is a hypothesis until timing confirms it: a real L2 is physically indexed and hashed, and
// its sets do not start empty. `setclash seq --device` runs a sequence in a verified set.
{expectation}

#include <hip/hip_runtime.h>
#include <stdint.h>
#include <stdio.h>

#define ACCESSES {count}
#define BUFFER_BYTES {buffer_bytes}ull
#define PAGE_BYTES {page_bytes}ull

#define CHECK(call)                                                            \
    do {                                                                       \
        hipError_t status = (call);                                            \
        if (status != hipSuccess) {                                            \
            fprintf(stderr, "%s: %s\n", #call, hipGetErrorString(status));     \
            return 1;                                                          \
        }                                                                      \
    } while (0)

// Each access is waited for, so the cache sees them one at a time and in order. A store writes 0,
// and an atomic adds 0.
{definitions}

extern "C" __global__ void setclash_sequence(const char* buffer, uint32_t* out) {
    // Times wait in LDS, where storing them disturbs no cache.
    __shared__ uint32_t cycles[ACCESSES];
{calls}
#ifndef UNTIMED
    for (int i = 0; i < ACCESSES; i++) out[i] = cycles[i];
#endif
}

int main() {
    char* allocation;
    uint32_t* out;
    // The host never writes the buffer, so that none of its lines is cached or dirty at the start.
    CHECK(hipMalloc((void**)&allocation, BUFFER_BYTES + PAGE_BYTES));
    CHECK(hipHostMalloc((void**)&out, ACCESSES * sizeof *out, 0));
    const char* buffer = allocation + (PAGE_BYTES - (uintptr_t)allocation % PAGE_BYTES) % PAGE_BYTES;
    hipLaunchKernelGGL(setclash_sequence, dim3(1), dim3(1), 0, 0, buffer, out);
    CHECK(hipGetLastError());
    CHECK(hipDeviceSynchronize());
#ifndef UNTIMED
    static const char* const names[ACCESSES] = {
{names}
    };
    printf("access,line,cycles\n");
    for (int i = 0; i < ACCESSES; i++) printf("%d,%s,%u\n", i, names[i], out[i]);
#endif
    CHECK(hipHostFree(out));
    CHECK(hipFree(allocation));
    return 0;
}
