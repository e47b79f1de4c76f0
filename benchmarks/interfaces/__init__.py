"""The parts of the benchmark `interfaces`."""
