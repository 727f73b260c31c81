"""Audits of the kinds that people use, each with a forger tailored to it."""
