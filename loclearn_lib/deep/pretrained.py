"""Loading a model of Hugging Face's, and where and in what precision it runs."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.fingerprint import fingerprint

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet, as both were trained
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# MPS lacks float64 and some of the linear algebra that a set needs, so it runs the models alone.
ACCELERATOR = torch.device("mps") if torch.backends.mps.is_available() else DEVICE
# Without these instructions bfloat16 is emulated, and several times slower than float32.
BFLOAT16 = ACCELERATOR.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def quick_precision() -> Any:
    """A context in which a CPU that has bfloat16 uses it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16)


def as_input(squares: Sequence[np.ndarray]) -> Tensor:
    """(N, 3, S, S) on the device, from squares of RGB bytes."""
    pixels = torch.from_numpy(np.stack(squares)).to(ACCELERATOR) / 255
    return ((pixels - pixels.new_tensor(_MEAN)) / pixels.new_tensor(_SPREAD)).permute(0, 3, 1, 2)


def load_pretrained(
    name: str, loader: str, types: Collection[str], kind: str, adjust: Callable[[Any], Any] = id
) -> tuple[Any, str]:
    """A model of one of `types`, by transformers' class `loader`; and a digest of its weights."""
    import transformers  # takes seconds

    transformers.logging.disable_progress_bar()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # SAM 2's files warn of its unused video parts
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in types:
            raise ValueError(f"it is a {config.model_type}, not a {kind}")
        adjust(config)
        model = getattr(transformers, loader).from_pretrained(
            name, config=config, dtype=torch.float32
        )
    except Exception as error:  # the hub, its client and the readers of weights each have their own
        cause = (str(error).splitlines() or [type(error).__name__])[0].rstrip(".")
        raise InputError(
            f"cannot load the model {name!r}: {cause}. A model of Hugging Face's is fetched on first"
            " use; without a network, run `hf download` with its name elsewhere and copy HF_HOME here"
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
    # Sorted, and in half precision, so that a copy is recognised however it was saved.
    digest = fingerprint(sorted(fingerprint(p.detach().half().numpy()) for p in model.parameters()))
    return model.eval().to(ACCELERATOR), digest
