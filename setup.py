"""Builds the Cython kernels: each ``.pyx`` under ``_kernels`` is one extension."""

import os
import sysconfig
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

KERNELS = Path("src/fastnb/_kernels")
SYSTEM = sysconfig.get_platform()
PLATFORM = os.environ.get("ARCHFLAGS") or SYSTEM
# A universal macOS build is for both kinds of CPU, so it has the baseline alone.
IS_X86_64 = PLATFORM.strip().endswith(("x86_64", "amd64")) and "arm64" not in PLATFORM

# The modules that compile the one SIMD source again, and the flags that set them apart.
X86_LEVELS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": [
        *("-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"),
        "-mprefer-vector-width=512",
    ],
}
MSVC_LEVELS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}

# Neither math flag changes a result: they let loops with comparisons vectorise.
UNIX_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]

# For `make sanitize`. Python's own flags define signed overflow, and turn asserts off.
SANITIZE = os.environ.get("FASTNB_SANITIZE") == "1"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"] if SANITIZE else []
if SANITIZE:
    UNIX_FLAGS += ["-O1", "-g1", "-fno-wrapv", "-fstrict-overflow", "-UNDEBUG"]
    UNIX_FLAGS += [*SANITIZERS, "-fno-sanitize-recover"]

OPENMP_PROBE = """
#include <omp.h>
int main(void) { return omp_get_max_threads(); }
"""


class BuildKernels(build_ext):
    """Chooses flags once the compiler is known."""

    def build_extensions(self):
        msvc = self.compiler.compiler_type == "msvc"
        levels = MSVC_LEVELS if msvc else X86_LEVELS
        for extension in self.extensions:
            module = extension.name.rpartition(".")[2]
            extension.extra_compile_args = [
                *(["/O2"] if msvc else UNIX_FLAGS),
                *levels.get(module, []),
            ]
            extension.extra_link_args = [*SANITIZERS]
            if module == "jobs":  # the only module that uses OpenMP
                compile_flags, link_flags = self.openmp_flags(msvc)
                extension.extra_compile_args += compile_flags
                extension.extra_link_args += link_flags
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def openmp_flags(self, msvc):
        """Return the compile and link flags for OpenMP; none where it is missing."""
        # On macOS a second libomp in the process, such as PyTorch's, would crash it.
        if os.environ.get("FASTNB_OPENMP") == "0" or SYSTEM.startswith("macosx"):
            return [], []
        if msvc:
            return ["/openmp"], []
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile(
                    [str(probe)], folder, extra_postargs=["-fopenmp"]
                )
                self.compiler.link_executable(
                    objects, "probe", folder, extra_postargs=["-fopenmp"]
                )
            except (CompileError, LinkError):
                self.warn("OpenMP is missing: fastnb will run its own threads")
                return [], []
        return ["-fopenmp"], ["-fopenmp", *(["-ldl"] if "linux" in SYSTEM else [])]


extensions = [
    Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), KERNELS.as_posix()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("FASTNB_X86_LEVELS", str(int(IS_X86_64))),
        ],
    )
    for source in sorted(KERNELS.rglob("*.pyx"))
    if IS_X86_64 or source.stem not in X86_LEVELS
]

setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        extensions,
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,
            "freethreading_compatible": True,
        },
    ),
)
