"""From events to features: text, categories and numbers."""

from stream_nb.features.packing import Packed, pack

__all__ = ["Packed", "pack"]
