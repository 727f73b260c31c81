"""Results as text, pictures and pages. Rendering computes nothing."""
