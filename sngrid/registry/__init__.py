"""Versioned model entries and their downloads."""

from sngrid.registry.loading import load_model
from sngrid.registry.publishing import new_entry_path, next_version, publish_model, write_entry

__all__ = ["load_model", "new_entry_path", "next_version", "publish_model", "write_entry"]
