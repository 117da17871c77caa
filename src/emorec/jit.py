"""numba, imported only when a kernel first runs: most steps run none, and the import is slow."""

import functools
from collections.abc import Callable
from typing import Any

from emorec import simd

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, unlike in fastmath=True.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


class Kernel:
    """Decorates a function that numba compiles. Kernels may call each other."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        functools.update_wrapper(self, function)

    @functools.cached_property
    def compiled(self) -> Any:
        import numba

        simd.register()
        compile_ = functools.partial(
            numba.njit, fastmath=FAST_MATH, error_model="numpy", nogil=True, no_cfunc_wrapper=True
        )
        try:
            return compile_(cache=True)(self.function)
        except RuntimeError:  # Neither the installation nor the home folder can hold a cache.
            return compile_()(self.function)

    @property
    def _numba_type_(self) -> Any:
        return self.compiled._numba_type_

    def __call__(self, *args: Any) -> Any:
        return self.compiled(*args)


kernel = Kernel
