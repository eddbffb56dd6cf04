"""Versioned model entries and their downloads."""

from sngrid.registry.loading import describe_model, list_models, load_model, verify_model
from sngrid.registry.publishing import new_entry_path, next_version, publish_model, write_entry

__all__ = [
    "describe_model",
    "list_models",
    "load_model",
    "new_entry_path",
    "next_version",
    "publish_model",
    "verify_model",
    "write_entry",
]
