"""The one way in which the solver's kernels are compiled."""

from numba import njit

# Division never raises and NaN is kept, so that a Newton iteration that diverges is seen and retried.
kernel = njit(cache=True, error_model="numpy", fastmath={"arcp", "contract", "nsz", "reassoc"})
