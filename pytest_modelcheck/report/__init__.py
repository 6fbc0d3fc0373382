"""Results as text, JSON, HTML and plots. It reads results and computes nothing."""
