"""Builds the Cython kernels: each ``.pyx`` under ``_kernels`` is one extension."""

import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, PlatformError

KERNELS = Path("src/fastnb/_kernels")
HEADERS = "src/fastnb/include"  # the public ones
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
MSVC_ADVICE = (
    "MSVC has no vector extensions, so fastnb will be several times slower. "
    "Install LLVM, put its clang-cl on PATH, and build again."
)

# Neither math flag changes a result: they let loops with comparisons vectorise.
UNIX_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]
# What a Unix build gets unasked: wrapping integers, fused multiply-add, and silence
# about Cython's unused helpers.
CLANG_CL_FLAGS = ["-fwrapv", "-ffp-contract=on", "-Wno-unused"]

# Before glibc 2.34, pthread_atfork and dlopen are not in libc.
LIBRARIES = ["-pthread", "-ldl"] if SYSTEM.startswith("linux") else []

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


def compile_flags(kind, module):
    if kind == "msvc":
        return ["/O2", *MSVC_LEVELS.get(module, [])]
    flags = [*UNIX_FLAGS, *X86_LEVELS.get(module, [])]
    if kind == "clang-cl":
        return [f"/clang:{flag}" for flag in [*flags, *CLANG_CL_FLAGS]]
    return flags


class BuildKernels(build_ext):
    """Chooses flags once the compiler is known."""

    def build_extensions(self):
        kind = self.choose_compiler()
        for extension in self.extensions:
            module = extension.name.rpartition(".")[2]
            extension.extra_compile_args = compile_flags(kind, module)
            extension.extra_link_args = [*SANITIZERS, *LIBRARIES]
            if module == "jobs":  # the only module that uses OpenMP
                for_compiler, for_linker = self.openmp_flags(kind)
                extension.extra_compile_args += for_compiler
                extension.extra_link_args += for_linker
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def choose_compiler(self):
        """Return "unix", "msvc" or "clang-cl", which takes MSVC's place if it can."""
        if self.compiler.compiler_type != "msvc":
            return "unix"
        if not self.compiler.initialized:
            self.compiler.initialize()
        asked = os.environ.get("CC", "")
        if "clang-cl" in asked.lower() and not shutil.which(asked):
            raise PlatformError(f"CC is {asked!r}, but there is no such program.")
        found = shutil.which(asked or "clang-cl") or ""
        if "clang-cl" not in found.lower():
            self.warn(MSVC_ADVICE)
            return "msvc"
        self.compiler.cc = found
        # It has no use for MSVC's link-time code generation.
        options = self.compiler.compile_options
        options[:] = [option for option in options if option != "/GL"]
        return "clang-cl"

    def openmp_flags(self, kind):
        """Return the compile and link flags for OpenMP; none where it is unwanted."""
        # Here it would be libomp, and a second copy, such as PyTorch's, crashes that.
        if kind == "clang-cl" or SYSTEM.startswith("macosx"):
            return [], []
        if os.environ.get("FASTNB_OPENMP") == "0":
            return [], []
        if kind == "msvc":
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
        return ["-fopenmp"], ["-fopenmp"]


extensions = [
    Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), KERNELS.as_posix()]
        + [HEADERS] * (source.stem == "predictor"),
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
