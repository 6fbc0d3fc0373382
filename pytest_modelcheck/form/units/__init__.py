"""The check that units agree, in dimension and in scale."""
