"""Ways to decide a claim over the whole domain, without sampling it."""
