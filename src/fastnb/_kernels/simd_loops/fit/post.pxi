# A radix partition of sparse entries: senders mail each to one of the receivers.
#
# Every pair of a sender and a receiver has a bag, so no two tasks write to one place,
# and a receiver that opens its bags in order gets its entries in the order of the
# senders. A bag is a chain of small bundles, cut from large slabs of memory.

cdef extern from "bits.h" nogil:
    void prefer_huge_pages(void* memory, size_t size)


cdef enum:
    MOST_SENDERS = 64
    MOST_RECEIVERS = 256  # see receiver_of
    BUNDLE_LETTERS = 126
    SLAB_BUNDLES = FRESH_BYTES // 2048
    SPARE_SLABS = 1 << 9  # since the number of letters is only an estimate


cdef struct Letter:
    int32_t line  # a row, or a class
    int32_t column
    double value


cdef struct Bundle:
    Bundle* next
    Py_ssize_t count
    Letter letters[BUNDLE_LETTERS]


cdef struct Mailbag:
    Bundle* first
    Bundle* last
    Py_ssize_t room  # in the last bundle, whose count is set only by ``collect``


cdef inline uint32_t receiver_of(uint32_t block) noexcept nogil:
    """Share out blocks by Fibonacci hashing: a stride would crowd the cache."""
    return <uint32_t>(block * <uint32_t>2654435769U) >> 24


@cython.final
cdef class Post:
    cdef Mailbag* bags  # by sender, then receiver
    cdef Py_ssize_t n_senders
    cdef uint32_t n_receivers  # a power of two
    cdef int64_t* slabs  # their addresses; each is allocated when it is first needed
    cdef Py_ssize_t n_slabs
    cdef int64_t n_bundles

    def __cinit__(self, Py_ssize_t n_letters, int n_senders, int n_receivers):
        self.n_senders, self.n_receivers = n_senders, n_receivers
        self.bags = <Mailbag*>calloc(n_senders * n_receivers, sizeof(Mailbag))
        self.n_slabs = 4 * n_letters // (SLAB_BUNDLES * BUNDLE_LETTERS) + SPARE_SLABS
        self.slabs = <int64_t*>calloc(self.n_slabs, sizeof(int64_t))
        if self.slabs == NULL or self.bags == NULL:
            raise MemoryError

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n_slabs if self.slabs else 0):
            if self.slabs[i]:
                free(<void*><size_t>self.slabs[i])
        free(self.slabs)
        free(self.bags)

    cdef void clear(self) noexcept:
        memset(self.bags, 0, self.n_senders * self.n_receivers * sizeof(Mailbag))
        self.n_bundles = 0

    cdef inline bint send(
        self, Py_ssize_t sender, uint32_t block, Letter letter
    ) noexcept nogil:
        """Mail a letter to the receiver of a block; return False if memory ran out."""
        cdef Mailbag* bag = self.bags + sender * self.n_receivers
        bag += receiver_of(block) & (self.n_receivers - 1)
        if unlikely(not bag.room) and not self.add_bundle(bag):
            return False
        cdef Letter* place = bag.last.letters + BUNDLE_LETTERS - bag.room
        place[0] = letter
        bag.room -= 1
        prefetch(place + 8)
        return True

    cdef bint add_bundle(self, Mailbag* bag) noexcept nogil:
        cdef int64_t number = fetch_add(&self.n_bundles, 1)
        if number // SLAB_BUNDLES >= self.n_slabs:
            return False
        cdef int64_t* slab = self.slabs + number // SLAB_BUNDLES
        cdef void* memory
        if not peek(slab):
            memory = malloc(SLAB_BUNDLES * sizeof(Bundle))
            if memory == NULL:
                return False
            if number >= SLAB_BUNDLES or self.n_receivers > 16:  # else most stays empty
                prefer_huge_pages(memory, SLAB_BUNDLES * sizeof(Bundle))
            if replace_if(<uint64_t*>slab, 0, <size_t>memory):
                free(memory)  # another thread was quicker
        cdef Bundle* bundle = <Bundle*><size_t>peek(slab) + number % SLAB_BUNDLES
        bundle.next, bundle.count = NULL, BUNDLE_LETTERS
        if bag.last:
            bag.last.next = bundle
        else:
            bag.first = bundle
        bag.last, bag.room = bundle, BUNDLE_LETTERS
        return True

    cdef Bundle* collect(self, Py_ssize_t receiver) noexcept nogil:
        """Return the first of a receiver's bundles, chained in order of sender."""
        cdef Bundle* first = NULL
        cdef Mailbag bag
        cdef Py_ssize_t sender
        for sender in reversed(range(self.n_senders)):
            bag = self.bags[sender * self.n_receivers + receiver]
            if bag.last:
                bag.last.count = BUNDLE_LETTERS - bag.room
                bag.last.next, first = first, bag.first
        return first


cdef inline Bundle* fetch_next(const Bundle* bundle) noexcept nogil:
    """Return the next bundle, and start to fetch it."""
    if bundle.next:
        prefetch_range(bundle.next, sizeof(Bundle))
    return bundle.next
