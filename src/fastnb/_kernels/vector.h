/* What Cython cannot say about SIMD: a vector of doubles as wide as the target's. */
#ifndef FASTNB_VECTOR_H
#define FASTNB_VECTOR_H

#include <stdint.h>
#include <string.h>

#if (defined(__GNUC__) || defined(__clang__)) && !defined(FASTNB_SCALAR)

/* Kernels pass constants to inline functions, to get one loop for each register shape. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline, unused))

#if defined(__AVX512F__)
#define LANES 8
#define FROM(i) i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14
#elif defined(__AVX2__)
#define LANES 4
#define FROM(i) i, i + 2, i + 4, i + 6
#else
#define LANES 2
#define FROM(i) i, i + 2
#endif

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef uint64_t vec_bits __attribute__((vector_size(8 * LANES)));
typedef int32_t vec_ints __attribute__((vector_size(4 * LANES)));

#ifdef __clang__
#define evens(a, b) __builtin_shufflevector(a, b, FROM(0))
#define odds(a, b) __builtin_shufflevector(a, b, FROM(1))
#else
#define evens(a, b) __builtin_shuffle(a, b, (vec_bits){FROM(0)})
#define odds(a, b) __builtin_shuffle(a, b, (vec_bits){FROM(1)})
#endif

#define splat(x) ((double)(x) - (vec){0})
#define lane(v, i) ((v)[i])
#define TRUNCATE(v) __builtin_convertvector(v, vec_ints)
#define CHOOSE(test, yes, no) \
    (vec)(((vec_bits)(test) & (vec_bits)(yes)) | (~(vec_bits)(test) & (vec_bits)(no)))
#define prefetch(address) __builtin_prefetch(address)

#else /* Without vector extensions, as on MSVC, the same kernels run on one lane. */

#define LANES 1
typedef double vec;
typedef uint64_t vec_bits;
typedef int32_t vec_ints;
#define evens(a, b) (a)
#define odds(a, b) (b)
#define splat(x) ((double)(x))
#define lane(v, i) ((void)(i), (v))
#define TRUNCATE(v) ((int32_t)(v))
#define CHOOSE(test, yes, no) ((test) ? (yes) : (no))
#define prefetch(address) ((void)(address))

#endif

#ifdef __SANITIZE_ADDRESS__
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

#if LANES > 2
#include <immintrin.h>
#endif

#define VECTOR static CYTHON_INLINE
VECTOR vec load(const double *from) { vec v; memcpy(&v, from, sizeof v); return v; }
/* The first two or four lanes, of a table that is narrower than a vector. */
VECTOR vec load_first(const double *from, int count) {
#if LANES == 8
    if (count == 4) return _mm512_insertf64x4(_mm512_setzero_pd(), _mm256_loadu_pd(from), 0);
    if (count == 2) return _mm512_insertf64x2(_mm512_setzero_pd(), _mm_loadu_pd(from), 0);
#elif LANES == 4
    if (count == 2) return _mm256_insertf128_pd(_mm256_setzero_pd(), _mm_loadu_pd(from), 0);
#endif
    return (void)count, load(from);
}
VECTOR void store(double *to, vec v) { memcpy(to, &v, sizeof v); }
VECTOR void store_truncated(int32_t *to, vec v, int32_t added) {
    vec_ints ints = TRUNCATE(v) + added;
    memcpy(to, &ints, sizeof ints);
}
VECTOR vec_bits to_bits(vec v) { vec_bits b; memcpy(&b, &v, sizeof b); return b; }
VECTOR vec from_bits(vec_bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }

#if LANES == 8 /* GCC would take CHOOSE's mask through a vector register. */
#define BLEND(a, b, test, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, test), no, yes)
#define if_greater(a, b, yes, no) BLEND(a, b, _CMP_GT_OQ, yes, no)
#define if_equal(a, b, yes, no) BLEND(a, b, _CMP_EQ_OQ, yes, no)
#define greater _mm512_max_pd
#else
VECTOR vec if_greater(vec a, vec b, vec yes, vec no) { return CHOOSE(a > b, yes, no); }
VECTOR vec if_equal(vec a, vec b, vec yes, vec no) { return CHOOSE(a == b, yes, no); }
#if LANES == 4 /* GCC would compare, then blend. */
#define greater _mm256_max_pd
#else
VECTOR vec greater(vec a, vec b) { return CHOOSE(a > b, a, b); }
#endif
#endif

#endif
