/* What Cython cannot say about the machine: CPUID, the OpenMP runtime, and fork. */
#ifndef FASTNB_MACHINE_H
#define FASTNB_MACHINE_H

/* The widest SIMD level that is built and can run here: 0, 1 (AVX2) or 2 (AVX-512). */
#if FASTNB_X86_LEVELS && defined(__GNUC__)
static int cpu_level(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"));
}
#elif FASTNB_X86_LEVELS
#include <intrin.h>
static int cpu_level(void) {
    const unsigned fma_osxsave = 1u << 12 | 1u << 27, avx2_bmi = 0x128u, avx512 = 0xD0030000u;
    int basic[4], extended[4];
    __cpuid(basic, 1);
    if ((basic[2] & fma_osxsave) != fma_osxsave || (_xgetbv(0) & 6) != 6) return 0;
    __cpuidex(extended, 7, 0);
    if ((extended[1] & avx2_bmi) != avx2_bmi) return 0;
    return 1 + ((extended[1] & avx512) == avx512 && (_xgetbv(0) & 0xE6) == 0xE6);
}
#else
static int cpu_level(void) { return 0; }
#endif

/* Under AddressSanitizer, makes padding within an allocation an error to touch. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define forbid ASAN_POISON_MEMORY_REGION
#else
#define forbid(start, n_bytes) ((void)(start), (void)(n_bytes))
#endif

#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#define omp_get_wtime() 0.0
#endif

/* Adds 1 to a counter that threads share, and returns what it was. */
#ifdef _MSC_VER
#include <intrin.h>
#define claim(counter) _InterlockedExchangeAdd64(counter, 1)
#else
#define claim(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#endif

#if !defined(_OPENMP)
#define OPENMP_RUNTIME ""
#elif defined(_LIBGOMP_OMP_LOCK_DEFINED)
#define OPENMP_RUNTIME "libgomp"
#elif defined(_MSC_VER)
#define OPENMP_RUNTIME "vcomp"
#else
#define OPENMP_RUNTIME "libomp"
#endif

/* A forked child would wait for ever on its parent's threads. libgomp's can be ended
   before a fork. libomp would start afresh by itself, but scikit-learn and joblib turn
   that off with KMP_INIT_AT_FORK, so there a child keeps to one thread. */
static int threads_lost = 0;
#if !defined(_OPENMP) || defined(_WIN32)
static void make_fork_safe(void) {}
#elif defined(_LIBGOMP_OMP_LOCK_DEFINED)
#include <pthread.h>
static void end_threads(void) { omp_pause_resource_all(omp_pause_soft); }
static void make_fork_safe(void) { pthread_atfork(end_threads, NULL, NULL); }
#else
#include <pthread.h>
static void lose_threads(void) { threads_lost = 1; }
static void make_fork_safe(void) { pthread_atfork(NULL, NULL, lose_threads); }
#endif

#endif
