# Sorting and choosing among a dictionary's words, without making a string of each.

cdef enum:
    # A sort key holds this many of a word's bytes, above a byte for how many are left.
    KEY_BYTES = 7
    FEW_WORDS = 24
    # From this many words, threads share them out by their first two bytes.
    MANY_WORDS = 1 << 15
    PREFIXES = 1 << 16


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
    # A short key is padded with zeros, and reading them spares a mispredicted branch.
    cdef bint padded = key.length < SHORT and depth + KEY_BYTES < SHORT
    for at in range(KEY_BYTES if padded else min(left, <Py_ssize_t>KEY_BYTES)):
        result |= <uint64_t><uint8_t>key.data[depth + at] << 56 - 8 * at
    return result


cdef struct Sorting:
    const HashTable* table
    Ranked* items
    Ranked* spare
    # The ranges that are still to sort.
    Buffer stack
    Py_ssize_t height
    int problems


cdef inline void push(Sorting* own, Unsorted part) noexcept nogil:
    cdef Py_ssize_t at
    if part.count < 2:
        return
    if make_room(&own.stack, (own.height + 1) * sizeof(Unsorted)):
        own.problems = NO_MEMORY
        return
    (<Unsorted*>own.stack.data)[own.height] = part
    own.height += 1
    for at in range(min(part.count, 16) if part.shift < 0 else 0):
        prefetch(own.table.keys + own.items[part.start + at].word)


cdef void radix_sort(Sorting* own, Unsorted part) noexcept nogil:
    """Most-significant-digit radix sort."""
    cdef Ranked* items
    cdef Py_ssize_t at
    push(own, part)
    while own.height and not own.problems:
        own.height -= 1
        part = (<Unsorted*>own.stack.data)[own.height]
        items = own.items + part.start
        if part.shift < 0:  # the keys are used up
            if <uint8_t>items[0].key <= KEY_BYTES:
                continue  # and so is the word, which was listed twice
            part.depth, part.shift = part.depth + KEY_BYTES, 56
            for at in range(part.count):
                prefetch(own.table.keys + items[min(at + 16, part.count - 1)].word)
                items[at].key = sort_key(own.table, items[at].word, part.depth)
        if part.count <= FEW_WORDS:
            insertion_sort(own, part)
        else:
            distribute(own, part)


cdef void insertion_sort(Sorting* own, Unsorted part) noexcept nogil:
    cdef Ranked* items = own.items + part.start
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
            push(own, Unsorted(part.start + first, at - first, part.depth, -8))
            first = at


cdef void distribute(Sorting* own, Unsorted part) noexcept nogil:
    """Order the range by the first byte in which its keys differ."""
    cdef Ranked* items = own.items + part.start
    cdef uint32_t places[256]
    cdef Py_ssize_t at, count, size = 0
    cdef uint64_t varying = 0
    cdef uint8_t digit, lowest = 255, highest = 0
    for at in range(part.count):
        varying |= items[at].key ^ items[0].key
    while part.shift >= 0 and not varying >> part.shift:
        part.shift -= 8
    if part.shift < 0:
        push(own, part)
        return
    memset(places, 0, sizeof(places))
    for at in range(part.count):
        digit = <uint8_t>(items[at].key >> part.shift)
        places[digit] += 1
        lowest, highest = min(lowest, digit), max(highest, digit)
    for at in range(lowest, highest + 1):
        count, places[at] = places[at], size
        size += count
    for at in range(part.count):
        digit = <uint8_t>(items[at].key >> part.shift)
        own.spare[places[digit]] = items[at]
        places[digit] += 1
    memcpy(items, own.spare, part.count * sizeof(Ranked))
    size = 0
    for at in range(lowest, highest + 1):
        count = places[at] - size
        push(own, Unsorted(part.start + size, count, part.depth, part.shift - 8))
        size += count


@cython.final
cdef class WordSort(Job):
    """Sorts ``ids`` in place. A task is the words that begin with the same bytes."""

    cdef const HashTable* table
    cdef int64_t* ids
    cdef Ranked* items
    cdef const int64_t* edges

    cdef cnp.ndarray deal(self, Py_ssize_t count):
        """Fill the items, ordered by task; return where each task starts and ends."""
        cdef bint is_shared = count >= MANY_WORDS
        cdef cnp.ndarray ends = np.zeros(PREFIXES + 1 if is_shared else 2, np.int64)
        cdef int64_t* places = <int64_t*>cnp.PyArray_DATA(ends) + 1
        cdef Py_ssize_t at, prefix, size = 0
        cdef uint64_t key
        if is_shared:
            for at in range(count):
                places[sort_key(self.table, self.ids[at], 0) >> 48] += 1
            for prefix in range(PREFIXES):
                places[prefix], size = size, size + places[prefix]
        for at in range(count):
            key = sort_key(self.table, self.ids[at], 0)
            prefix = key >> 48 if is_shared else 0
            self.items[places[prefix]] = Ranked(key, self.ids[at])
            places[prefix] += 1
        if is_shared or not count:
            return np.append(0, ends[1:][np.diff(ends) > 0])
        return ends

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t at, start = self.edges[task], stop = self.edges[task + 1]
        cdef Sorting own = Sorting(
            self.table, self.items, <Ranked*>scratch, Buffer(NULL, 0), 0, 0
        )
        radix_sort(&own, Unsorted(start, stop - start, 0, 56))
        free(own.stack.data)
        for at in range(start, stop):
            self.ids[at] = self.items[at].word
        return own.problems


cdef cnp.ndarray checked_ids(ids, Snapshot words):
    """Return a copy of some of the words' ids."""
    cdef cnp.ndarray own = checked_vector(np.array(ids), cnp.NPY_INT64, len(ids))
    if len(own) and not 0 <= own.min() <= own.max() < words.table.size:
        raise IndexError("An id is not in the vocabulary.")
    return own


def sort_words(Dictionary vocabulary not None, ids, n_threads):
    """Return the ids in the order of their words, which is that of Python's strings."""
    cdef Snapshot words = vocabulary.snapshot()
    cdef cnp.ndarray result = checked_ids(ids, words)
    cdef cnp.ndarray items = np.empty((len(result), 2), np.int64)
    cdef WordSort job = WordSort.__new__(WordSort)
    job.table, job.ids = &words.table, <int64_t*>cnp.PyArray_DATA(result)
    job.items = <Ranked*>cnp.PyArray_DATA(items)
    cdef cnp.ndarray edges = job.deal(len(result))
    job.edges = <const int64_t*>cnp.PyArray_DATA(edges)
    cdef Py_ssize_t at, spare_bytes = 0
    for at in range(len(edges) - 1):
        spare_bytes = max(spare_bytes, job.edges[at + 1] - job.edges[at])
    spare_bytes *= sizeof(Ranked)
    raise_problems(job.run(len(edges) - 1, 40.0 * len(result), spare_bytes, n_threads))
    return result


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
