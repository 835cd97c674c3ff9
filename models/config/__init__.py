"""What the operator sets up: counterpoint.toml, providers, limits, folders and calibrations."""
