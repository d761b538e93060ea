"""Fast paths that training attaches to the plain parts: speed, with no change of meaning."""
