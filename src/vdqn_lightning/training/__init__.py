"""Everything that knows of Lightning."""
