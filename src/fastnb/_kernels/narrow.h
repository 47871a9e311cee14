/* Vectors of float32, as wide as vector.h's, for screening. */
#ifndef FASTNB_NARROW_H
#define FASTNB_NARROW_H

#include "vector.h"

#define NARROW static CYTHON_INLINE

#if (defined(__GNUC__) || defined(__clang__)) && LANES > 1

#define FLOATS (2 * LANES)
typedef float floats __attribute__((vector_size(4 * FLOATS)));
typedef float half_floats __attribute__((vector_size(4 * LANES)));
typedef uint32_t narrow_words __attribute__((vector_size(4 * FLOATS)));
typedef int32_t narrow_ints __attribute__((vector_size(4 * FLOATS)));

#define NARROW_CONVERT(v, type) __builtin_convertvector(v, type)
#define NARROW_CHOOSE(test, yes, no) \
    (floats)(((test) & (narrow_ints)(yes)) | (~(test) & (narrow_ints)(no)))
#define first_float(v) ((v)[0])

/* Exchanges each lane with the one whose number differs in the bit d. */
#define FOUR_LANES(i, d) (i) ^ d, (i + 1) ^ d, (i + 2) ^ d, (i + 3) ^ d
#if FLOATS == 16
#define PARTNERS(d) FOUR_LANES(0, d), FOUR_LANES(4, d), FOUR_LANES(8, d), FOUR_LANES(12, d)
#elif FLOATS == 8
#define PARTNERS(d) FOUR_LANES(0, d), FOUR_LANES(4, d)
#else
#define PARTNERS(d) FOUR_LANES(0, d)
#endif
#ifdef __clang__
#define NARROW_SWAP(v, d) __builtin_shufflevector(v, v, PARTNERS((d % FLOATS)))
#else
#define NARROW_SWAP(v, d) __builtin_shuffle(v, (narrow_ints){PARTNERS((d % FLOATS))})
#endif

#else /* On one lane the screens compile, but are not used. */

#define FLOATS 1
typedef float floats, half_floats;
typedef uint32_t narrow_words;
typedef int32_t narrow_ints;
#define NARROW_CONVERT(v, type) ((type)(v))
#define NARROW_CHOOSE(test, yes, no) ((test) ? (yes) : (no))
#define first_float(v) (v)
#define NARROW_SWAP(v, d) (v)

#endif

NARROW floats load_floats(const float *from) { floats v; memcpy(&v, from, sizeof v); return v; }
NARROW void store_floats(float *to, floats v) { memcpy(to, &v, sizeof v); }
NARROW floats splat_float(float x) { floats zeros = {0}; return x - zeros; }
NARROW void store_narrowed(float *to, vec v) {
    half_floats narrowed = NARROW_CONVERT(v, half_floats);
    memcpy(to, &narrowed, sizeof narrowed);
}
/* Loads 32-bit words, shifts them left, and converts them as signed integers. */
NARROW floats load_shifted(const uint32_t *from, int shift) {
    narrow_words words;
    memcpy(&words, from, sizeof words);
    return NARROW_CONVERT((narrow_ints)(words << shift), floats);
}
#if FLOATS == 8 && defined(__AVX__) /* GCC would compare, then blend. */
#include <immintrin.h>
#define greater_floats _mm256_max_ps
#else
NARROW floats greater_floats(floats a, floats b) { return NARROW_CHOOSE(a > b, a, b); }
#endif
NARROW floats where_at_least(floats a, floats b, floats yes) {
    return NARROW_CHOOSE(a >= b, yes, splat_float(0));
}
NARROW floats greatest_in_all_lanes(floats v) {
    if (FLOATS > 8) v = greater_floats(v, NARROW_SWAP(v, 8));
    if (FLOATS > 4) v = greater_floats(v, NARROW_SWAP(v, 4));
    v = greater_floats(v, NARROW_SWAP(v, 2));
    return greater_floats(v, NARROW_SWAP(v, 1));
}
NARROW float sum_floats(floats v) {
    if (FLOATS > 8) v += NARROW_SWAP(v, 8);
    if (FLOATS > 4) v += NARROW_SWAP(v, 4);
    if (FLOATS > 2) v += NARROW_SWAP(v, 2);
    if (FLOATS > 1) v += NARROW_SWAP(v, 1);
    return first_float(v);
}

#endif
