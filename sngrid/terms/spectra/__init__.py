"""Fits of spectra, and distances by the expanding photosphere method."""
