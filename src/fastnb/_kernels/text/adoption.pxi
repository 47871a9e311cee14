# Moves the new words of many pieces to the vocabulary at once, on many threads.
#
# The pieces first agree, in a shared hash table, on where each word is first seen.
# Counting those first sightings gives every piece its range of ids, so the ids are the
# ones that adding the words in order would give.

from fastnb._kernels.dictionary cimport (
    mask_for,
    new_slots,
    reserve_keys,
    same_key,
    store_key,
)


cdef enum:
    # A sighting is a piece's number, above this many bits for the word's number in it.
    WORD_BITS = 23
    WORTH_SHARING = 1 << 14  # fewer new words are added one by one
    REHASH_TASKS = 64
    WORDS_AHEAD = 8


cdef enum Step:
    FIND_FIRSTS
    COUNT_FIRSTS
    REHASH
    ADD_FIRSTS
    NUMBER_OTHERS


cdef inline uint64_t as_word(Slot slot) noexcept nogil:
    return <uint64_t>slot.number << 32 | slot.hash


cdef inline void place_shared(Slot* slots, size_t mask, Slot slot) noexcept nogil:
    cdef size_t at = slot.hash & mask
    while replace_if(<uint64_t*>slots + at, 0, as_word(slot)):
        at = (at + 1) & mask


cdef inline int32_t* numbers_of(Piece* piece) noexcept nogil:
    """Return room for two numbers a new word: its hash slots are no longer needed."""
    return <int32_t*>piece.new_words.slots


cdef void renumber(Piece* piece) noexcept nogil:
    """Give the tokens of a piece's new words their ids in the vocabulary."""
    cdef int32_t* ids = <int32_t*>piece.ids.buffer.data
    cdef const int32_t* numbers = numbers_of(piece)
    cdef Py_ssize_t at
    for at in range(piece.ids.count if piece.new_words.size else 0):
        if ids[at] < 0:
            ids[at] = numbers[~ids[at]]


cdef int adopt_in_order(HashTable* vocabulary, Piece* piece) except -1:
    cdef HashTable* new_words = &piece.new_words
    cdef int32_t* numbers = numbers_of(piece)
    cdef Py_ssize_t at
    for at in range(new_words.size):
        if at + WORDS_AHEAD < new_words.size:
            prefetch(first_slot(vocabulary, key_of(new_words, at + WORDS_AHEAD)))
        numbers[at] = insert(vocabulary, key_of(new_words, at))
        if numbers[at] < 0:
            raise_problems(NO_MEMORY)
    renumber(piece)
    return 0


cdef int adopt(HashTable* vocabulary, Piece* pieces, int count, n_threads) except -1:
    """Add the words that the vocabulary lacked when these pieces were read."""
    cdef Py_ssize_t at, n_words = 0, most = 0
    for at in range(count):
        n_words += pieces[at].new_words.size
        most = max(most, pieces[at].new_words.size)
    cdef Adoption job
    if WORTH_SHARING <= n_words < 1 << 29 and most < (1 << WORD_BITS) - 1:
        job = Adoption.__new__(Adoption)
        job.vocabulary, job.pieces = vocabulary, pieces
        job.adopt(count, n_words, n_threads)
    else:
        for at in range(count):
            adopt_in_order(vocabulary, pieces + at)
    for at in range(count):
        close_table(&pieces[at].new_words)
        memset(&pieces[at].new_words, 0, sizeof(HashTable))
    return 0


@cython.final
cdef class Adoption(Job):
    cdef HashTable* vocabulary
    cdef Piece* pieces
    cdef Step step
    # For each distinct word, its hash and its first sighting plus 1.
    cdef Slot* firsts
    cdef size_t first_mask
    # The vocabulary's next slots, while they are filled.
    cdef Slot* larger
    cdef size_t larger_mask
    # Each piece's first id, and where its long words' bytes go.
    cdef Py_ssize_t id_starts[LONGEST_WAVE + 1]
    cdef Py_ssize_t byte_starts[LONGEST_WAVE + 1]

    def __dealloc__(self):
        free(self.firsts)
        free(self.larger)

    cdef int take(self, Step step, int n_tasks, double n_words, n_threads) except -1:
        self.step = step
        return self.run(n_tasks, 15 * n_words, 0, n_threads)

    cdef int adopt(self, int count, Py_ssize_t n_words, n_threads) except -1:
        cdef HashTable* table = self.vocabulary
        cdef Py_ssize_t at
        self.first_mask = mask_for(n_words)
        self.firsts = new_slots(self.first_mask)
        if self.firsts == NULL:
            raise_problems(NO_MEMORY)
        self.take(FIND_FIRSTS, count, n_words, n_threads)
        self.take(COUNT_FIRSTS, count, n_words, n_threads)
        self.id_starts[0], self.byte_starts[0] = table.size, table.long_size
        for at in range(count):
            self.id_starts[at + 1] += self.id_starts[at]
            self.byte_starts[at + 1] += self.byte_starts[at]
        if reserve_keys(table, self.id_starts[count], self.byte_starts[count]):
            raise_problems(NO_MEMORY)
        self.larger_mask = mask_for(self.id_starts[count])
        if self.larger_mask > table.mask:
            self.larger = new_slots(self.larger_mask)
            if self.larger == NULL:
                raise_problems(NO_MEMORY)
            self.take(REHASH, REHASH_TASKS, table.size, n_threads)
            table.slots, self.larger = self.larger, table.slots
            table.mask = self.larger_mask
        self.take(ADD_FIRSTS, count, n_words, n_threads)
        table.size, table.long_size = self.id_starts[count], self.byte_starts[count]
        return self.take(NUMBER_OTHERS, count, n_words, n_threads)

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if self.step == FIND_FIRSTS:
            self.find_firsts(task)
        elif self.step == COUNT_FIRSTS:
            self.count_firsts(task)
        elif self.step == REHASH:
            self.rehash(task)
        elif self.step == ADD_FIRSTS:
            self.add_firsts(task)
        else:
            self.number_others(task)
        return 0

    cdef inline Key sighted(self, int32_t sighting) noexcept nogil:
        return key_of(
            &self.pieces[sighting >> WORD_BITS].new_words,
            sighting & ((1 << WORD_BITS) - 1),
        )

    cdef inline int32_t* notes_of(self, Py_ssize_t task) noexcept nogil:
        """For each word, its place among the firsts, and later its first sighting."""
        return numbers_of(self.pieces + task) + self.pieces[task].new_words.size

    cdef void find_firsts(self, Py_ssize_t task) noexcept nogil:
        cdef const HashTable* words = &self.pieces[task].new_words
        cdef uint32_t* hashes = <uint32_t*>numbers_of(self.pieces + task)
        cdef uint64_t* firsts = <uint64_t*>self.firsts
        cdef uint64_t own, found, expected
        cdef Py_ssize_t i
        cdef size_t at
        for i in range(words.size):
            hashes[i] = key_of(words, i).hash
        for i in range(words.size):
            if i + WORDS_AHEAD < words.size:
                prefetch(firsts + (hashes[i + WORDS_AHEAD] & self.first_mask))
            own = as_word(Slot(hashes[i], (task << WORD_BITS | i) + 1))
            at = hashes[i] & self.first_mask
            while True:
                found = replace_if(firsts + at, 0, own)
                if not found or <uint32_t>found == hashes[i] and same_key(
                    key_of(words, i), self.sighted((found >> 32) - 1)
                ):
                    break
                at = (at + 1) & self.first_mask
            expected = 0
            while found > own and found != expected:  # the earlier sighting stays
                expected, found = found, replace_if(firsts + at, found, own)
            self.notes_of(task)[i] = <int32_t>at

    cdef void count_firsts(self, Py_ssize_t task) noexcept nogil:
        cdef const HashTable* words = &self.pieces[task].new_words
        cdef int32_t* notes = self.notes_of(task)
        cdef Py_ssize_t i, length, n_firsts = 0, n_bytes = 0
        for i in range(words.size):
            notes[i] = self.firsts[notes[i]].number - 1
        for i in range(words.size):
            if notes[i] >> WORD_BITS == task:
                length = key_of(words, i).length if words.long_size else 0
                n_firsts += 1
                n_bytes += length if length >= SHORT else 0
        self.id_starts[task + 1], self.byte_starts[task + 1] = n_firsts, n_bytes

    cdef void rehash(self, Py_ssize_t task) noexcept nogil:
        cdef size_t at, share = (self.vocabulary.mask + 1) // REHASH_TASKS
        cdef const Slot* slots = self.vocabulary.slots + task * share
        for at in range(share):
            if slots[at].number:
                place_shared(self.larger, self.larger_mask, slots[at])

    cdef void add_firsts(self, Py_ssize_t task) noexcept nogil:
        cdef const HashTable* words = &self.pieces[task].new_words
        cdef HashTable* table = self.vocabulary
        cdef int32_t* numbers = numbers_of(self.pieces + task)  # still the hashes
        cdef Py_ssize_t i, word = self.id_starts[task], offset = self.byte_starts[task]
        cdef Key key
        for i in range(words.size):
            if i + WORDS_AHEAD < words.size:
                prefetch(table.slots + (numbers[i + WORDS_AHEAD] & table.mask))
            if self.notes_of(task)[i] >> WORD_BITS == task:
                key = key_of(words, i)
                offset += store_key(table, key, word, offset)
                numbers[i], word = word, word + 1
                place_shared(table.slots, table.mask, Slot(key.hash, word))

    cdef void number_others(self, Py_ssize_t task) noexcept nogil:
        cdef int32_t* numbers = numbers_of(self.pieces + task)
        cdef int32_t first
        cdef Py_ssize_t i
        for i in range(self.pieces[task].new_words.size):
            first = self.notes_of(task)[i]
            if first >> WORD_BITS != task:
                numbers[i] = numbers_of(self.pieces + (first >> WORD_BITS))[
                    first & ((1 << WORD_BITS) - 1)
                ]
        renumber(self.pieces + task)
