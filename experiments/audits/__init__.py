"""Audits of the kinds that people use, each with a forger written for it by hand."""
