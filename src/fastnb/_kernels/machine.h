/* What Cython cannot say about the machine: CPUID, atomic counters and fork. */
#ifndef FASTNB_MACHINE_H
#define FASTNB_MACHINE_H
#include <stdint.h>

/* The widest SIMD level that is built and can run here: 0, 1 (AVX2) or 2 (AVX-512). */
#if FASTNB_X86_LEVELS && defined(__GNUC__)
static inline int cpu_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"));
}
#elif FASTNB_X86_LEVELS
#include <intrin.h>
static inline int cpu_level(void) {
    const unsigned fma_osxsave = 1u << 12 | 1u << 27, avx2_bmi = 0x128u, avx512 = 0xD0030000u;
    int basic[4], extended[4];
    __cpuid(basic, 1);
    if ((basic[2] & fma_osxsave) != fma_osxsave || (_xgetbv(0) & 6) != 6) return 0;
    __cpuidex(extended, 7, 0);
    if ((extended[1] & avx2_bmi) != avx2_bmi) return 0;
    return 1 + ((extended[1] & avx512) == avx512 && (_xgetbv(0) & 0xE6) == 0xE6);
}
#else
static inline int cpu_level(void) { return 0; }
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#define BUILT_BY_MSVC 1
#else
#define BUILT_BY_MSVC 0
#endif

/* Under AddressSanitizer, makes padding within an allocation an error to touch. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define forbid ASAN_POISON_MEMORY_REGION
#else
#define forbid(start, n_bytes) ((void)(start), (void)(n_bytes))
#endif

/* For a 64-bit word that threads share. fetch_add and replace_if, a compare-and-swap,
   return what the word held before. Both order the memory accesses around them. */
#if BUILT_BY_MSVC
#include <intrin.h>
#define fetch_add _InterlockedExchangeAdd64
#define replace_if(at, old, new) \
    ((uint64_t)_InterlockedCompareExchange64((volatile __int64 *)(at), new, old))
#define peek(at) (*(volatile int64_t *)(at))
#else
#define fetch_add(at, amount) __atomic_fetch_add(at, amount, __ATOMIC_ACQ_REL)
#define replace_if __sync_val_compare_and_swap
#define peek(at) __atomic_load_n(at, __ATOMIC_RELAXED)
#endif

/* Tells the CPU that this is a spin-wait loop, so that it favours a sibling thread. */
#if BUILT_BY_MSVC && defined(_M_X64)
#define relax _mm_pause
#elif defined(__x86_64__)
#define relax __builtin_ia32_pause
#elif defined(__aarch64__)
#define relax() __asm__ volatile("yield")
#else
#define relax() ((void)0)
#endif

#ifdef _WIN32
#define at_fork(before, in_child) ((void)(before), (void)(in_child))
#else
#include <pthread.h>
#define at_fork(before, in_child) pthread_atfork(before, NULL, in_child)
#endif

#endif
