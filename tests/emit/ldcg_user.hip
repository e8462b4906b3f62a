// One kernel for each way and kind of type in ldcg.h. Each loads only through the header.
#include "ldcg.h"

struct Pixel { unsigned char red, green, blue; };
struct alignas(16) Quad { float x, y, z, w; };

#define KERNEL(name, Type, load) \
    extern "C" __attribute__((global)) void name(const Type* in, Type* out, unsigned i) { *out = load; }

KERNEL(atomic_char, char, setclash::ldcg(in + i))
KERNEL(atomic_short, short, setclash::ldcg(in + i))
KERNEL(atomic_float, float, setclash::ldcg(in + i))
KERNEL(atomic_double, double, setclash::ldcg(in + i))
KERNEL(atomic_pixel, Pixel, setclash::ldcg(in + i))
KERNEL(atomic_quad, Quad, setclash::ldcg(in + i))
KERNEL(asm_global, float, setclash::ldcg_global(in + i))
KERNEL(asm_flat, int, setclash::ldcg_flat(in + i))
KERNEL(intrinsic, float, setclash::ldcg_buffer(in, i))
