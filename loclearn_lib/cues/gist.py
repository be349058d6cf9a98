"""GIST (Oliva and Torralba, 2001): 4 × 4 cells × 3 colours × 20 Gabor filters = 960 numbers."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy import fft

from loclearn_lib.boxes import to_pixels, to_relative
from loclearn_lib.cues.cue import Cue
from loclearn_lib.cues.pyramid import filter_pyramid, pool_pyramid, resize
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached

_SIDE = 128
_GRID = 4
_PAD = 16
_ORIENTATIONS = (8, 8, 4)  # at each scale, finest first
_PYRAMID_SIDES = (144, 208, 320, 512)
_STRIDE = 16
_LOGARITHMS = np.log1p(np.arange(256, dtype=np.float32))


@dataclass
class Gist(Cue, stored_as="cues.Gist"):
    """Pooled from a pyramid or, with `exact`, filtered crop by crop, which is slow."""

    name = "gist"
    exact: bool = False

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        relative = to_relative(windows, photo.size)
        if self.exact:
            return _exact_gist(photo, relative)["gist"]
        return pool_pyramid(_gist_pyramid(photo), _PYRAMID_SIDES, relative, _SIDE, (_GRID, _GRID))


@cached
def _exact_gist(photo: Photo, relative: np.ndarray) -> Arrays:
    pixels = photo.pixels()
    crops = to_pixels(relative, (pixels.shape[1], pixels.shape[0]))
    return {"gist": np.stack([_crop_gist(pixels[y0:y1, x0:x1]) for x0, y0, x1, y1 in crops])}


def _crop_gist(crop: np.ndarray) -> np.ndarray:
    cells = _responses(resize(crop, _SIDE, _SIDE))
    return (
        cells.reshape(_GRID, len(cells) // _GRID, _GRID, -1, cells.shape[2])
        .mean(axis=(1, 3))
        .ravel()
    )


@cached
def _gist_pyramid(photo: Photo) -> Arrays:
    return filter_pyramid(photo.pixels(), _PYRAMID_SIDES, _responses)


def _responses(pixels: np.ndarray) -> np.ndarray:
    """Each filter's energy. Transforming only its band back gives the same map, subsampled."""
    spectrum = _prefiltered_spectrum(pixels)
    flat = spectrum.reshape(3, -1)
    scales = []
    for step, positions, gains in _bands(*spectrum.shape[1:]):
        energy = np.empty((3, *gains.shape), np.float32)
        for colour, k in np.ndindex(energy.shape[:2]):  # one by one, they stay in the cache
            band = flat[colour].take(positions[k]) * gains[k]
            pairs = cv2.idft(band.view(np.float32).reshape(*band.shape, 2))  # twice SciPy's speed
            np.abs(pairs.view(np.complex64)[..., 0], out=energy[colour, k])
        scales.append(_cell_means(energy, step, _STRIDE) / flat.shape[1])
    return np.concatenate(scales, axis=2).reshape(*scales[0].shape[:2], -1)


def _cell_means(energy: np.ndarray, step: int, cell: int) -> np.ndarray:
    """(colour, filter, y, x) maps, sampled every `step` pixels, as (row, column, filter, colour)."""
    inner = energy[..., _PAD // step : -_PAD // step, _PAD // step : -_PAD // step]
    down, across = (
        np.eye(length * step // cell, dtype=np.float32).repeat(cell // step, axis=1) * step / cell
        for length in inner.shape[2:]
    )
    return (down @ inner @ across.T).transpose(2, 3, 1, 0)


def _prefiltered_spectrum(pixels: np.ndarray) -> np.ndarray:
    """The (3, y, x) spectrum of the padded image, freed of its lighting and local contrast."""
    padded = cv2.copyMakeBorder(pixels, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_REFLECT)
    image = np.stack([cv2.LUT(channel, _LOGARITHMS) for channel in cv2.split(padded)])
    sigma = _SIDE * np.sqrt(np.log(2) / 2) / (4 * np.pi)  # half gain at four cycles a window
    for channel in image:
        channel -= cv2.GaussianBlur(channel, (37, 37), sigma)
    contrast = np.sqrt(cv2.GaussianBlur(image.mean(axis=0) ** 2, (37, 37), sigma))
    return fft.fft2(image / (0.2 + contrast))


def _peak(scale: int) -> float:
    """A scale's frequency, in cycles a pixel."""
    return 0.3 / 1.85**scale


def _gabor_filters(height: int, width: int) -> list[np.ndarray]:
    """For each scale, the (orientations, height, width) gains of its filters."""
    frequency = fft.fftfreq(width) + 1j * fft.fftfreq(height)[:, None]
    scales = []
    for scale, count in enumerate(_ORIENTATIONS):
        turn = np.angle(frequency * np.exp(1j * np.pi * np.arange(count) / count)[:, None, None])
        radial = 3.5 * (np.abs(frequency) / _peak(scale) - 1) ** 2
        scales.append(np.exp(-radial - np.pi * count**2 / 32 * turn**2).astype(np.float32))
    return scales


@cache
def _bands(height: int, width: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each scale: its subsampling, and the flat positions and gains around each filter's peak."""
    bands = []
    for scale, filters in enumerate(_gabor_filters(height, width)):
        step = 2 ** (scale + 1)
        y, x = np.unravel_index(filters.reshape(len(filters), -1).argmax(axis=1), (height, width))
        rows = (y[:, None] + np.arange(height // step) - height // step // 2) % height
        columns = (x[:, None] + np.arange(width // step) - width // step // 2) % width
        positions = rows[:, :, None] * width + columns[:, None, :]
        gains = np.stack([gain.take(band) for gain, band in zip(filters, positions, strict=True)])
        bands.append((step, positions, gains))
    return bands
