# A fitted model as the kernels see it.


cdef enum Output:
    TO_LABELS
    TO_PROBA
    TO_LOG_PROBA
    TO_JOINT
    TO_TOP
    TO_ONE_LABEL
    TO_ONE_PROBA


LABELS, PROBA, LOG_PROBA, JOINT, TOP, ONE_LABEL, ONE_PROBA = range(7)


@cython.final
cdef class Scorer:
    """Turns ``bias`` plus the ``terms`` into predictions. Threads may share one.

    A row that the terms rule out for every class is scored by ``log_prior`` alone.
    Scores are divided by ``temperature`` once the best is known, so no label changes.
    With ``costs``, a label is the class of least expected cost instead.
    With ``single``, scores are float32 for input that float32 holds exactly.
    """

    cdef readonly tuple terms
    cdef readonly cnp.ndarray classes, bias, log_prior
    cdef readonly double temperature
    cdef Costs costs
    cdef cnp.ndarray bias_room
    # For single rows: the classes rounded up to whole vectors, and so many biases.
    cdef Py_ssize_t pitch
    cdef const double* padded_bias
    # Made when first needed, since every update leads to a new scorer: the classes as
    # Python objects, and a dict of them, which is quicker to copy than to grow.
    cdef tuple known_labels
    cdef dict by_label
    cdef Py_ssize_t n_classes
    cdef bint rules_out, single
    # A Screening, or None if there can be none, by which of the views are sparse.
    cdef readonly dict screenings
    # The share of a screening's cost that it would have saved in the calls so far.
    cdef double repaid

    def __cinit__(
        self,
        classes,
        bias,
        terms,
        log_prior,
        double temperature=1,
        bint single=False,
        Costs costs=None,
    ):
        self.temperature, self.single, self.costs = temperature, single, costs
        self.classes = cnp.PyArray_FROM_OF(
            classes.astype(object) if classes.dtype.hasobject else classes,
            cnp.NPY_ARRAY_CARRAY | cnp.NPY_ARRAY_ENSURECOPY | cnp.NPY_ARRAY_ENSUREARRAY,
        )
        self.n_classes = len(self.classes)
        self.terms = tuple(terms)
        if self.classes.ndim != 1 or self.n_classes == 0:
            raise ValueError("A scorer needs a vector of classes.")
        if costs is not None and costs.n_classes != self.n_classes:
            raise ValueError("The costs must be for every class.")
        self.bias = checked_vector(bias, cnp.NPY_FLOAT64, self.n_classes)
        self.pitch = line_bytes(self.n_classes) // 8
        self.bias_room = zeros(self.pitch, cnp.NPY_FLOAT64)
        self.padded_bias = <double*>memcpy(
            doubles(self.bias_room), doubles(self.bias), self.n_classes * sizeof(double)
        )
        self.log_prior = checked_vector(log_prior, cnp.NPY_FLOAT64, self.n_classes)
        self.screenings = {}
        for term in self.terms:
            if (<Term?>term) is None or (<Term>term).n_classes != self.n_classes:
                raise ValueError("Every term must score every class.")
            self.rules_out |= (<Term>term).rules_out

    def with_classes(self, classes):
        """Return a scorer whose classes have other names."""
        cdef Scorer twin = Scorer(
            classes, self.bias, self.terms, self.log_prior, self.temperature
        )
        twin.costs, twin.screenings = self.costs, self.screenings
        return twin

    def run(self, views, int output, n_threads, Py_ssize_t top=0):
        """Score one view with every term, or a tuple of views with one term each.

        ``ONE_LABEL`` and ``ONE_PROBA`` take one row, and return a label and a dict.
        ``TOP`` returns the labels and probabilities of each row's ``top`` classes, and
        ``top`` also limits ``ONE_PROBA``.
        """
        if output >= TO_ONE_LABEL and not top:
            answer = run_one_row(self, views, output == TO_ONE_PROBA)
            if answer is not None:
                return answer
        cdef Scoring job = Scoring.__new__(Scoring)
        terms = self.terms
        if type(views) is Scattered:
            terms, views = score_scattered(views, terms)
        job.prepare(self, terms, views)
        job.output = <Output>output
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = job.n_rows, self.n_classes
        if output == TO_LABELS:
            return job.predict_labels(self.classes, n_threads)
        if output >= TO_ONE_LABEL and job.n_rows != 1:
            raise ValueError(f"Expected one row, got {job.n_rows}.")
        if output == TO_ONE_LABEL:
            job.score(n_threads)
            return self.labels()[job.winner]
        if output == TO_TOP or top:
            codes, best = job.predict_top(top, n_threads)
            if output == TO_TOP:
                return self.classes.take(codes), best
            return {
                self.labels()[code]: share
                for code, share in zip(codes[0].tolist(), best[0].tolist())
            }
        if self.single and output != TO_ONE_PROBA:
            job.single = fits_float32((<Rows?>views).dtype)
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(
            2, shape, cnp.NPY_FLOAT32 if job.single else cnp.NPY_FLOAT64, 0
        )
        job.out, job.out_bytes = cnp.PyArray_BYTES(out), out.strides[0]
        job.score(n_threads)
        return self.by_class(doubles(out)) if output == TO_ONE_PROBA else out

    cdef inline tuple labels(self):
        return self.list_labels() if self.known_labels is None else self.known_labels

    cdef tuple list_labels(self):
        # Dates stay NumPy's, since Python's cannot hold every one.
        labels = tuple(
            self.classes if self.classes.descr.kind in b"Mm" else self.classes.tolist()
        )
        with cython.critical_section(self):
            if self.known_labels is None:
                self.known_labels = labels
        return self.known_labels

    cdef dict by_class(self, const double* values):
        cdef tuple labels = self.labels()
        if self.by_label is None:
            template = dict.fromkeys(labels)
            with cython.critical_section(self):
                if self.by_label is None:
                    self.by_label = template
        cdef dict found = self.by_label.copy()
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            found[labels[k]] = values[k]
        return found

    cdef Screening screening_for(
        self, const Summand* summands, Py_ssize_t n_terms, n_threads
    ):
        """Return the screens for a job's views, if they exist or are worth building."""
        cdef double payback = INFINITY
        cdef Py_ssize_t t
        cdef Rows rows
        for t in range(n_terms):
            rows = <Rows>summands[t].view
            if not rows.sparse and (
                rows.n_rows < 2 * ROUGH_ROWS or rows.n_columns > MOST_SUMMANDS // 2
            ):
                return None
            payback = min(payback, (<Term>summands[t].term).screen_payback(rows))
        if FLOATS == 1 or not 0 < payback < INFINITY or self.n_classes > 1 << 22:
            return None
        key = tuple([(<Rows>summands[t].view).sparse for t in range(n_terms)])
        if key in self.screenings:
            return self.screenings[key]
        # Calls of middling size earn a screening together, but a small one never waits.
        self.repaid += payback
        if self.repaid < 1 or payback < 0.25:
            return None
        try:
            screens = tuple([
                (<Term>summands[t].term).build_screen(key[t], n_threads)
                for t in range(n_terms)
            ])
        except MemoryError:  # the float64 kernels manage without
            return None
        # Threads may each build one; it is whole before any other can see it.
        return self.screenings.setdefault(
            key, None if None in screens else Screening(screens, self.bias)
        )


cdef inline bint fits_float32(cnp.dtype dtype) noexcept:
    return dtype.itemsize <= (4 if dtype.kind == c"f" else 2)
