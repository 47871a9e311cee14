/* Which OpenMP runtime our calls really reach. It need not be the one that we were
   linked to: PyTorch loads a libgomp for the whole process, and conda gives libomp
   libgomp's name. */
#ifndef FASTNB_OPENMP_H
#define FASTNB_OPENMP_H

typedef struct {
    const char *name;
    int usable;
    int (*pause)(int kind); /* ends the calling thread's team, if it is not NULL */
} Runtime;

#ifndef _OPENMP
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
static Runtime loaded_runtime(void) { return (Runtime){"", 0, NULL}; }

#elif defined(_WIN32)
#include <omp.h>
static Runtime loaded_runtime(void) { return (Runtime){"vcomp", 1, NULL}; }

#else
#include <dlfcn.h>
#include <omp.h>
static Runtime loaded_runtime(void) {
    Runtime runtime = {"libgomp", 0, NULL};
    Dl_info found;
    if (!dladdr((void *)omp_get_max_threads, &found)) return runtime;
    void *library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return runtime;
    if (dlsym(library, "__kmpc_fork_call")) return (Runtime){"libomp", 1, NULL};
    /* Looked up, not linked, since libgomp before GCC 9 lacks it. There, threads that
       we started would hang a forked child of any library that shares the runtime. */
    runtime.pause = (int (*)(int))dlsym(library, "omp_pause_resource_all");
    runtime.usable = runtime.pause != NULL;
    return runtime;
}
#endif

#endif
