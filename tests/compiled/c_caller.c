/* An extension that calls each function of fastnb.h. It is valid C and C++.
   Arguments are addresses and sizes, so that a test can pass wrong ones. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <fastnb.h>

typedef struct {
    const fastnb_predictor *functions, *self;
    const char *name;
    unsigned long long a, b, c, d;
    const fastnb_buffers *buffers;
    long long result;
    PyThread_type_lock done;
} Call;

#define AT(type, address) ((type *)(size_t)(address))

static void run(void *argument) {
    Call *k = (Call *)argument;
    const fastnb_predictor *f = k->functions;
    if (!strcmp(k->name, "dense"))
        k->result = f->classify(k->self, AT(double, k->a), k->b, k->buffers);
    else if (!strcmp(k->name, "sparse"))
        k->result = f->classify_sparse(k->self, AT(int32_t, k->a), AT(double, k->b), k->c,
                                       k->buffers);
    else if (!strcmp(k->name, "text"))
        k->result = f->classify_text(k->self, AT(char, k->a), k->b, k->buffers);
    else if (!strcmp(k->name, "mixed"))
        k->result = f->classify_mixed(k->self, AT(double, k->a), k->b, AT(fastnb_text, k->c),
                                      k->d, k->buffers);
    else if (!strcmp(k->name, "code"))
        k->result = f->code(k->self, k->a, AT(char, k->b), k->c, AT(double, k->d));
    else
        k->result = (long long)f->scratch_size(k->self, k->a);
    if (k->done) PyThread_release_lock(k->done);
}

/* call(predictor, name, (a, b, c, d), buffers or (), how): 1 passes a null predictor,
   and 2 calls from a thread that Python does not know, while this one keeps the GIL. */
static PyObject *call(PyObject *module, PyObject *args) {
    static Call apart;
    Call k;
    fastnb_buffers buffers;
    PyObject *predictor, *lent;
    unsigned long long out, n_out, scratch, n_scratch;
    int how;
    (void)module;
    memset(&k, 0, sizeof k);
    if (!PyArg_ParseTuple(args, "Os(KKKK)Oi", &predictor, &k.name, &k.a, &k.b, &k.c, &k.d,
                          &lent, &how) ||
        !(k.functions = fastnb_predictor_of(predictor)))
        return NULL;
    k.self = how == 1 ? NULL : k.functions;
    if (PyObject_IsTrue(lent)) {
        if (!PyArg_ParseTuple(lent, "KKKK", &out, &n_out, &scratch, &n_scratch)) return NULL;
        buffers.probabilities = AT(double, out), buffers.n_probabilities = n_out;
        buffers.scratch = AT(void, scratch), buffers.scratch_bytes = n_scratch;
        k.buffers = &buffers;
    }
    if (how != 2) {
        run(&k);
        return PyLong_FromLongLong(k.result);
    }
    apart = k;
    apart.done = PyThread_allocate_lock();
    PyThread_acquire_lock(apart.done, WAIT_LOCK);
    PyThread_start_new_thread(run, &apart);
    if (PyThread_acquire_lock_timed(apart.done, 60000000, 0) != PY_LOCK_ACQUIRED)
        Py_FatalError("The predictor waited for the GIL.");
    return PyLong_FromLongLong(apart.result);
}

static PyMethodDef methods[] = {{"call", call, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "c_caller", NULL, 0, methods, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit_c_caller(void) { return PyModuleDef_Init(&definition); }
