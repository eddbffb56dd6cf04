"""The errors of a series' angular sizes that come from the model, and that no spectrum's fit reveals."""

from collections.abc import Sequence

import numpy as np

from sngrid.models.spectrum import TIME
from sngrid.schema import Array
from sngrid.terms.spectra.checks import compare_lines
from sngrid.terms.spectra.fitting import EpochFit

CORRELATION = 0.5
"""Between the model's discrepancies at any two epochs, so that N spectra count as fewer than two."""
SCALE_ERROR = 0.06
"""Of the dilution, in ln distance."""
DRIFT_ERROR = 0.08
"""Of the slope of ln distance against ln time since explosion."""
START_ERROR = 1.0
"""In days. A star is large at first light, so R/v runs ahead of the time since then; in the hydro grid by 1 to 2."""
EPOCH_ERRORS = np.array([0.03, 0.06, 0.12, 0.24])
"""Each epoch's own, each half as likely as the one before. Archives hold spectra with wrong dates and wavelengths, and
without the larger errors one such epoch would pass for a drift, and drag the line beyond all the others."""


def correlated(errors: Array, correlation: float) -> Array:
    """The covariance of errors that all have the same correlation."""
    return np.outer(errors, errors) * (correlation + (1 - correlation) * np.eye(len(errors)))


def systematic_covariance(fits: Sequence[EpochFit]) -> Array:
    """Of ln (R / v D) between the epochs, without each one's own error.

    Light that the model lacks, as from a shock in a wind, weakens the lines and brightens the supernova by the same
    factor, and a distance is short by its root. A fit hides about half of that in a steep density and few metals, so
    the distance is short by about the contrast that remains. The host's light in the slit weakens lines too and does
    no such harm. So this is an error and not a correction, and it counts where it exceeds `SCALE_ERROR`.
    """
    days = np.array([np.median(fit.samples[TIME]) for fit in fits])
    veiling = np.log(np.clip([compare_lines(fit).contrast for fit in fits], 0.1, None))
    common = np.array([np.full(len(days), SCALE_ERROR), DRIFT_ERROR * np.log(days / 18), START_ERROR / days])
    excess = np.sqrt((veiling**2 - SCALE_ERROR**2).clip(0))
    return common.T @ common + correlated(excess, CORRELATION)
