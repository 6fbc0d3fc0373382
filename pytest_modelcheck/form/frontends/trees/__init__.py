"""Read fitted tree ensembles. Their libraries are recognised, and never imported."""
