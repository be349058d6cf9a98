"""The official VOC2007 archive, fetched once into the cache."""

import tarfile
import tempfile
from pathlib import Path

from loclearn_lib.runtime.cache import cache_dir
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import made

VOC07_URL = "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar"
_CHECKSUM = "md5:c52e279531787c972589f7e41ab4ae64"


def download_voc07(url: str = VOC07_URL, checksum: str = _CHECKSUM) -> Path:
    """The folder of VOC2007 trainval, downloaded, checked and unpacked unless it is there."""
    downloads = cache_dir() / "voc07-download"
    folder = downloads / "VOC2007"
    if folder.is_dir():
        return folder
    import pooch  # importing it in a notebook warns about widgets

    try:
        archive = Path(pooch.retrieve(url, checksum, path=downloads, progressbar=True))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {url} ({str(error).splitlines()[0]}); name a copy with --data"
        ) from None
    with tempfile.TemporaryDirectory(dir=downloads) as unpacked, tarfile.open(archive) as tar:
        for member in tar:  # plain files alone; `extractall` has no filter before Python 3.11.4
            path = Path(unpacked, member.name)
            inside = path.is_relative_to(unpacked) and ".." not in Path(member.name).parts
            if inside and member.isfile() and (content := tar.extractfile(member)):
                made(path).write_bytes(content.read())
        if not folder.is_dir():  # another run may have been quicker
            Path(unpacked, "VOCdevkit", "VOC2007").rename(folder)
    archive.unlink(missing_ok=True)
    return folder
