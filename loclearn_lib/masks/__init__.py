"""Every instance of a class, with masks, from DINOv2 and SAM 2. It needs the `deep` extra."""

from loclearn_lib.masks.localizer import MaskLocalizer, fit_masks

__all__ = ["MaskLocalizer", "fit_masks"]
