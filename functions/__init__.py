"""The catalogue of surfaces: one TOML file each."""
