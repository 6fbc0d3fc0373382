"""Keep replicates on disk, under a key that covers whatever their numbers depend on."""
