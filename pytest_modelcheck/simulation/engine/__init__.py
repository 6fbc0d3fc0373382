"""Run replicates and keep their records, for checks and sweeps alike."""
