"""From files, recipes and overrides to a typed `Config`."""
