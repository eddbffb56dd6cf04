"""Priors, likelihoods and the sampler."""
