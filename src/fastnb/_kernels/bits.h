/* What Cython cannot say about 64-bit words and pages. Keys are packed little-endian. */
#ifndef FASTNB_BITS_H
#define FASTNB_BITS_H
#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fastnb needs a little-endian machine"
#endif

/* folded_product is the two halves of the 128-bit product, xor-ed. */
#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
static __inline uint64_t folded_product(uint64_t a, uint64_t b) {
    return a * b ^ __umulh(a, b);
}
static __inline int lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
}
#define prefetch(address) ((void)(address))
#else
static inline uint64_t folded_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
#define lowest_bit __builtin_ctzll
#ifndef prefetch /* vector.h has it too */
#define prefetch(address) __builtin_prefetch(address)
#endif
#endif

/* As NumPy does for its arrays: a large hash table would miss the TLB at each probe. */
#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
static inline void prefer_huge_pages(void *memory, size_t size) {
    if (size < 2 << 20) return;
    size_t offset = (uintptr_t)memory % sysconf(_SC_PAGESIZE);
    madvise((char *)memory - offset, size + offset, MADV_HUGEPAGE);
}
#else
#define prefer_huge_pages(memory, size) ((void)0)
#endif

/* glibc keeps what threads have freed, which after a large fit can exceed the model. */
#ifdef __GLIBC__
#include <malloc.h>
#define return_free_pages() ((void)malloc_trim(0))
#else
#define return_free_pages() ((void)0)
#endif

/* Row n keeps the first n bytes of two words. */
#define BYTES(n) (((uint64_t)1 << 8 * (n)) - 1)
#define LOW(n) {BYTES(n), 0}
#define HIGH(n) {~(uint64_t)0, BYTES(n)}
static const uint64_t FIRST_BYTES[16][2] = {
    LOW(0),  LOW(1),  LOW(2),  LOW(3),  LOW(4),  LOW(5),  LOW(6),  LOW(7),
    HIGH(0), HIGH(1), HIGH(2), HIGH(3), HIGH(4), HIGH(5), HIGH(6), HIGH(7),
};
#undef BYTES
#undef LOW
#undef HIGH

#endif
