// ldcg.h: loads that pass L1 by on AMD GPUs, as __ldcg and -Xptxas -dlcm=cg do in CUDA.
// Written by `setclash emit --header`. MIT OR Apache-2.0.
//
//   float x = setclash::ldcg(p);    // any trivially copyable type, any AMD target
//
// ldcg_global, ldcg_flat and ldcg_buffer spell the bits out. They load 4-byte types, on the
// targets listed below.
#ifndef SETCLASH_LDCG_H
#define SETCLASH_LDCG_H

#ifndef __HIP__
#error "ldcg.h is HIP for AMD GPUs; compile with hipcc, or with clang++ -x hip"
#endif

// The bits as the assembler spells them, two loads with their waits, the bits as the buffer
// intrinsic takes them, and the last word of a buffer descriptor for raw 32-bit data.
#if !defined(__HIP_DEVICE_COMPILE__)
// The host pass only parses device functions.
#define SETCLASH_LDCG_BITS ""
#define SETCLASH_LDCG_GLOBAL ""
#define SETCLASH_LDCG_FLAT ""
#define SETCLASH_LDCG_POLICY 0
#define SETCLASH_LDCG_FORMAT 0
{targets}
#endif

#define SETCLASH_INLINE __attribute__((device, always_inline)) inline

namespace setclash {
namespace detail {

template <unsigned Bytes> struct Unsigned { typedef unsigned long long __attribute__((may_alias)) type; };
template <> struct Unsigned<4> { typedef unsigned __attribute__((may_alias)) type; };
template <> struct Unsigned<2> { typedef unsigned short __attribute__((may_alias)) type; };
template <> struct Unsigned<1> { typedef unsigned char __attribute__((may_alias)) type; };

}  // namespace detail

// A relaxed atomic load at agent scope: the compiler picks the target's bits and schedules the
// wait. A type wider than its alignment, or than 8 bytes, takes several loads.
template <typename T> SETCLASH_INLINE T ldcg(const T* pointer) {
    static_assert(__is_trivially_copyable(T), "ldcg needs a trivially copyable type");
    typedef typename detail::Unsigned<alignof(T)>::type Piece;
    struct { Piece piece[sizeof(T) / sizeof(Piece)]; } copy;
#pragma unroll
    for (unsigned i = 0; i < sizeof(T) / sizeof(Piece); i++) {
        const Piece* source = reinterpret_cast<const Piece*>(pointer) + i;
        copy.piece[i] = __hip_atomic_load(source, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    }
    return __builtin_bit_cast(T, copy);
}

#ifdef SETCLASH_LDCG_BITS

// One instruction that is never merged or dropped. The compiler cannot see a load inside
// assembly, so the wait has to be there too. The pointer must be to global memory.
template <typename T> SETCLASH_INLINE T ldcg_global(const T* pointer) {
    static_assert(sizeof(T) == 4, "ldcg_global loads 4 bytes; use ldcg for other sizes");
    unsigned word;
    asm volatile(SETCLASH_LDCG_GLOBAL : "=&v"(word) : "v"(pointer) : "memory");
    return __builtin_bit_cast(T, word);
}

// The same for a pointer that may be to shared memory too. A flat load raises both counters.
template <typename T> SETCLASH_INLINE T ldcg_flat(const T* pointer) {
    static_assert(sizeof(T) == 4, "ldcg_flat loads 4 bytes; use ldcg for other sizes");
    unsigned word;
    asm volatile(SETCLASH_LDCG_FLAT : "=&v"(word) : "v"(pointer) : "memory");
    return __builtin_bit_cast(T, word);
}

namespace detail {

typedef unsigned Descriptor __attribute__((ext_vector_type(4)));

// Named through its LLVM symbol, because older clang has no builtin for it.
__attribute__((device)) unsigned buffer_load(Descriptor, unsigned lane_offset, unsigned wave_offset, int policy)
    __asm("llvm.amdgcn.raw.buffer.load.i32");

}  // namespace detail

// base[index], within 4 GiB of a base that the whole wave shares. To the optimiser this is an
// ordinary read, so two loads of one element may become one.
template <typename T> SETCLASH_INLINE T ldcg_buffer(const T* base, unsigned index) {
    static_assert(sizeof(T) == 4, "ldcg_buffer loads 4 bytes; use ldcg for other sizes");
    unsigned long long address = reinterpret_cast<unsigned long long>(base);
    detail::Descriptor descriptor = {unsigned(address), unsigned(address >> 32) & 0xffff, ~0u, SETCLASH_LDCG_FORMAT};
    return __builtin_bit_cast(T, detail::buffer_load(descriptor, 4 * index, 0, SETCLASH_LDCG_POLICY));
}

#endif  // SETCLASH_LDCG_BITS

}  // namespace setclash

#undef SETCLASH_INLINE
#endif  // SETCLASH_LDCG_H
