"""Explosion parameters and distances of Type II supernovae from emulated simulation grids."""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
