# Sorting and choosing among a dictionary's words, without making a string of each.

cdef enum:
    # A sort key holds this many of a word's bytes, above a byte for how many are left.
    KEY_BYTES = 7
    FEW_WORDS = 24


cdef struct Ranked:
    uint64_t key
    int64_t word


cdef struct Unsorted:
    # Words that agree on ``depth`` bytes, and on their keys' bits above ``shift``.
    Py_ssize_t start
    Py_ssize_t count
    Py_ssize_t depth
    int shift


cdef inline uint64_t sort_key(
    const HashTable* table, Py_ssize_t word, Py_ssize_t depth
) noexcept nogil:
    cdef Key key = key_of(table, word)
    cdef Py_ssize_t at, left = key.length - depth
    cdef uint64_t result = min(left, KEY_BYTES + 1)
    for at in range(min(left, <Py_ssize_t>KEY_BYTES)):
        result |= <uint64_t><uint8_t>key.data[depth + at] << 56 - 8 * at
    return result


@cython.final
cdef class WordSort:
    """Most-significant-digit radix sort, with a stack of the ranges still to sort."""

    cdef const HashTable* table
    cdef Ranked* items
    cdef Ranked* spare
    cdef Buffer stack
    cdef Py_ssize_t height

    def __dealloc__(self):
        free(self.stack.data)

    cdef inline int push(self, Unsorted part) except -1:
        if part.count > 1:
            if make_room(&self.stack, (self.height + 1) * sizeof(Unsorted)):
                raise_problems(NO_MEMORY)
            (<Unsorted*>self.stack.data)[self.height] = part
            self.height += 1
        return 0

    cdef int sort(self, Py_ssize_t count) except -1:
        cdef Unsorted part
        cdef Ranked* items
        cdef Py_ssize_t at
        self.push(Unsorted(0, count, -KEY_BYTES, -8))
        while self.height:
            self.height -= 1
            part = (<Unsorted*>self.stack.data)[self.height]
            items = self.items + part.start
            if part.shift < 0:  # the keys are used up
                if part.depth >= 0 and <uint8_t>items[0].key <= KEY_BYTES:
                    continue  # and so is the word, which was listed twice
                part.depth, part.shift = part.depth + KEY_BYTES, 56
                for at in range(part.count):
                    items[at].key = sort_key(self.table, items[at].word, part.depth)
            if part.count <= FEW_WORDS:
                self.insert_each(part)
            else:
                self.distribute(part)
        return 0

    cdef int insert_each(self, Unsorted part) except -1:
        cdef Ranked* items = self.items + part.start
        cdef Py_ssize_t at, place, first = 0
        cdef Ranked item
        for at in range(1, part.count):
            item, place = items[at], at
            while place and items[place - 1].key > item.key:
                items[place] = items[place - 1]
                place -= 1
            items[place] = item
        for at in range(1, part.count + 1):
            if at == part.count or items[at].key != items[first].key:
                self.push(Unsorted(part.start + first, at - first, part.depth, -8))
                first = at
        return 0

    cdef int distribute(self, Unsorted part) except -1:
        cdef Ranked* items = self.items + part.start
        cdef Py_ssize_t places[256]
        cdef Py_ssize_t at, count, size = 0
        cdef uint64_t varying = 0
        cdef uint8_t digit, lowest = 255, highest = 0
        if part.count > 1 << 16:
            PyErr_CheckSignals()
        for at in range(part.count):
            varying |= items[at].key ^ items[0].key
        while part.shift >= 0 and not varying >> part.shift:
            part.shift -= 8
        if part.shift < 0:
            return self.push(part)
        memset(places, 0, sizeof(places))
        for at in range(part.count):
            digit = <uint8_t>(items[at].key >> part.shift)
            places[digit] += 1
            lowest, highest = min(lowest, digit), max(highest, digit)
        for at in range(lowest, highest + 1):
            count, places[at] = places[at], size
            self.push(Unsorted(part.start + size, count, part.depth, part.shift - 8))
            size += count
        for at in range(part.count):
            digit = <uint8_t>(items[at].key >> part.shift)
            self.spare[places[digit]] = items[at]
            places[digit] += 1
        memcpy(items, self.spare, part.count * sizeof(Ranked))
        return 0


cdef cnp.ndarray checked_ids(ids, Snapshot words):
    """Return a copy of some of the words' ids."""
    cdef cnp.ndarray own = checked_vector(np.array(ids), cnp.NPY_INT64, len(ids))
    if len(own) and not 0 <= own.min() <= own.max() < words.table.size:
        raise IndexError("An id is not in the vocabulary.")
    return own


def sort_words(Dictionary vocabulary not None, ids):
    """Return the ids in the order of their words, which is that of Python's strings."""
    cdef Snapshot words = vocabulary.snapshot()
    cdef cnp.ndarray items = np.empty((len(ids), 2), np.int64)
    cdef cnp.ndarray spare = np.empty_like(items)
    items[:, 1] = checked_ids(ids, words)
    cdef WordSort sorter = WordSort.__new__(WordSort)
    sorter.table = &words.table
    sorter.items = <Ranked*>cnp.PyArray_DATA(items)
    sorter.spare = <Ranked*>cnp.PyArray_DATA(spare)
    sorter.sort(len(items))
    spare = None
    return items[:, 1].copy()


def take_words(Dictionary vocabulary not None, ids):
    """Return a dictionary of these distinct words, in this order."""
    cdef Snapshot words = vocabulary.snapshot()
    cdef cnp.ndarray chosen = checked_ids(ids, words)
    cdef const int64_t* each = <int64_t*>cnp.PyArray_DATA(chosen)
    cdef Dictionary result = Dictionary()
    cdef Py_ssize_t at
    for at in range(len(chosen)):
        if insert(&result.current.table, key_of(&words.table, each[at])) < 0:
            raise_problems(NO_MEMORY)
    return result


def list_tokens(Tokenizer tokenizer not None, Documents documents not None):
    """Return the tokens of the first document, as strings."""
    cdef Snapshot found = Snapshot.__new__(Snapshot)
    cdef Workspace work
    cdef Sink sink = Sink(&found.table, &found.table, &work.ids)
    cdef Py_ssize_t at
    cdef Key key
    memset(&work, 0, sizeof(work))
    documents, tokens = tokenizer.admit(documents), []
    try:
        if documents.n_rows:
            raise_problems(tokenizer.tokenize(documents, 0, &work, sink))
        for at in range(work.ids.count):
            key = key_of(&found.table, (<int32_t*>work.ids.buffer.data)[at])
            tokens.append(as_str(Text(key.data, key.length, 0, False)))
    finally:
        release(&work)
    return tokens
