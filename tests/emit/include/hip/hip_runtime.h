// The few parts of HIP 4.0 that a standalone program may use. Compiling against this instead of a
// real header needs no ROCm, and fails on any other call.
#include <stddef.h>

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

enum hipError_t { hipSuccess };
typedef struct ihipStream_t* hipStream_t;
struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" {
hipError_t hipMalloc(void**, size_t);
hipError_t hipHostMalloc(void**, size_t, unsigned);
hipError_t hipFree(void*);
hipError_t hipHostFree(void*);
hipError_t hipGetLastError();
hipError_t hipDeviceSynchronize();
const char* hipGetErrorString(hipError_t);

// What clang turns a launch into.
hipError_t __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
hipError_t hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t);
}

#define hipLaunchKernelGGL(kernel, grid, block, lds, stream, ...) \
    kernel<<<grid, block, lds, stream>>>(__VA_ARGS__)
