"""The named setups, which the chapters and their readers share.

A name is a base and perhaps some options, as in `d`, `l:W=100,solver=trws` or `exact:bits=2048`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from loclearn_lib.cues import Gist, LearnedShape, Normalised, Scaled, SurfWords, all_cues, gist_cues
from loclearn_lib.ess import BinaryDetector, RerankedDetector, StructuredDetector
from loclearn_lib.inference.solvers import METHODS, Solver
from loclearn_lib.localization import (
    FILLS,
    Codes,
    Division,
    FixedBox,
    Learning,
    Localizer,
    LocLearn,
    Pruning,
    Weights,
)
from loclearn_lib.localization.groups import InGroups, Shuffled
from loclearn_lib.localization.selection import Selected
from loclearn_lib.localization.simple import BestFixedBox
from loclearn_lib.objectness import LearnedObjectness, RandomWindows
from loclearn_lib.runtime import InputError
from loclearn_lib.tool.methods import shipped, shipped_masks

__all__ = ["Settings", "setup"]


@dataclass(frozen=True)
class Settings:
    """The parameters that setups share, with the values of the full study."""

    n_windows: int = 100
    total_windows: int = 10_000
    surf_words: int = 2000
    exact_gist: bool = False
    solver: Solver = "centroid"
    subproblem_solver: Solver = "centroid"
    tuning_trials: int = 96
    learning_iterations: int = 10
    top_share: float = 0.0
    bound_quantile: float = 0.9
    model: str = ""
    dino_parameters: str = ""


def setup(name: str, **settings: Any) -> Any:
    """The localizer that has this name in the report's tables.

    Parameters
    ----------
    name : a base, and after a colon any options, with commas between them.
    settings : any of `Settings`.

    Returns
    -------
    A new `Localizer`. `classic` and the deep ones come fitted; the others need `fit`.

    Examples
    --------
    >>> setup("l:W=500,solver=trws").n_windows
    500
    """
    known = [field.name for field in fields(Settings)]
    if unknown := settings.keys() - known:
        raise InputError(f"unknown setting {min(unknown)!r}: choose from {', '.join(known)}")
    base, *options = (word.strip() for word in re.split("[:,]", _ALIASES.get(name, name)))
    shared = Settings(**settings)
    if base == "binary" and not options:  # with options it means binary codes
        base = "binary detector"
    bases = _classical(shared) | _deep(shared) | _detectors(shared)
    if base not in bases:
        raise InputError(f"unknown setup {name!r}: choose from {', '.join(bases)}")
    model: Any = bases[base]()
    for option in sorted(options, key=_turn):
        try:
            if option == "literal":
                model = _literal(model, base)
            else:
                model = _with_option(model, *option.partition("=")[::2])
        except (ValueError, TypeError, AttributeError):
            raise InputError(f"the setup {base!r} has no option {option!r}") from None
    return model


def comes_fitted(name: str) -> bool:
    """Whether the report runs this setup with the parameters that ship, and fits nothing."""
    return re.split("[:,]", _ALIASES.get(name, name))[0] in _deep(Settings())


_SOLVED_BY_TRWS = (*"abcdef", "binary", "exact")  # as `literal`; the others need their own solver
_FIRST_OPTIONS = ("W", "literal")  # in this order, since later ones build on them
_GIST_AXES = 128
_ALL = 10**6
Bases = dict[str, Callable[[], Localizer]]
_ALIASES = {"dino:strays": "dino"}  # on sets with other photos mixed in


def _classical(s: Settings) -> Bases:
    c = LocLearn(
        n_windows=s.n_windows,
        cues=gist_cues(s.exact_gist, _GIST_AXES),
        solver=s.solver,
        tuning_trials=s.tuning_trials,
    )
    d = c.but(cues=all_cues(s.exact_gist, s.surf_words, _GIST_AXES))
    learning = Learning(s.learning_iterations, s.top_share)
    g = d.but(division=Division(s.total_windows), solver=s.subproblem_solver)
    lbp = c.but(solver="lbp", solver_options={"patience": 10})
    pruning = Pruning(bound_quantile=s.bound_quantile)
    # Each κ, and the fill and the threshold of `repaired`, were chosen on VOC2007's meta-training sets.
    binary = c.but(codes=Codes(kappa=4.0), solver="trws")
    repair = replace(pruning, fill="mean left out", quantile=0.2, keep_far=False)
    models: dict[str, Localizer] = {
        "whole": FixedBox(0),
        "centre": FixedBox(),
        "hindsight": BestFixedBox(),
        "objectness": c.but(cues=[], solver="centroid"),
        "a": c.but(proposer=RandomWindows(), use_objectness=False),
        "b": c.but(use_objectness=False),
        "c": c,
        "d": d,
        "e": c.but(learning=learning),
        "f": d.but(learning=learning),
        "g": g,
        "h": g.but(learning=learning, division=Division(s.total_windows, "final")),
        "i": g.but(learning=learning, division=Division(s.total_windows, "parts")),
        "j": g.but(learning=learning),
        "joint": _with_option(d.but(solver="centroid"), "W", str(s.total_windows)),
        "binary": binary,
        "exact": binary.but(codes=Codes(kappa=8.0, exact=True)),
        "divided": c.but(division=g.division),
        "k": lbp.but(pruning=replace(pruning, fill="infinity")),
        "l": lbp.but(pruning=pruning),
        "repaired": lbp.but(pruning=repair),
        "combined": binary.but(division=g.division, pruning=repair, solver_options={"max_iter": 3}),
        "dense": c.but(solver="centroid"),
        "close pairs only": lbp.but(pruning=replace(pruning, keep_far=False)),
    }
    white_gist = Normalised(Gist(s.exact_gist), components=128, whiten=True, alias="white gist")
    changes: dict[str, dict[str, Any]] = {
        "learned objectness": {"proposer": LearnedObjectness()},
        "whitened GIST": {"cues": [*d.cues, white_gist]},
        "box voting": {"voting": True},
        "same-photo learning": {"learning": replace(learning, folds=1, negatives="same photos")},
    }
    for k, (name, change) in enumerate(changes.items()):
        models[name] = Selected(d, dict(list(changes.items())[:k]), last=change)
    return {name: model.but for name, model in (models | {"best": Selected(d, changes)}).items()}


def _deep(s: Settings) -> Bases:
    def dino(**changes: Any) -> Any:
        return shipped("dino", s.model or None, s.dino_parameters or None).but(**changes)

    def ablated(kind: str) -> Localizer:
        model = dino()  # first, for its message where the extra is missing
        from loclearn_lib.deep.ddt import DDT
        from loclearn_lib.deep.localizer import ForegroundBox

        return DDT(model.backbone) if kind == "ddt" else ForegroundBox(**vars(model))

    return {
        "classic": lambda: shipped("classic"),
        "dino": dino,
        "masks": shipped_masks,
        "ddt": lambda: ablated("ddt"),
        "foreground map alone": lambda: ablated("map"),
        "no unary term": lambda: dino(rounds=0, n_windows=5, weights=Weights(0, {"dino": 1.0})),
        "candidates and unary term": lambda: dino(rounds=0, weights=Weights()),
        "unary term and CRF": lambda: dino(rounds=0),
    }


def _detectors(s: Settings) -> Bases:
    words = SurfWords(s.surf_words, scales=(1, 2, 3))
    return {
        "structured": StructuredDetector(words=words, bias=0.3, most_objects=_ALL).but,
        "plain binary": BinaryDetector(words=words).but,
        "binary detector": BinaryDetector(words=words, mining_rounds=3).but,
        "reranked": RerankedDetector(words=words, bias=0.3, voting=0.15).but,
    }


def _with_option(model: Any, key: str, value: str) -> Any:
    if key in ("LBP", "TRW-S"):
        key, value = "solver", key.replace("-", "").lower()
    match key:
        case "W" if model.division and int(value) > 0:
            return model.but(division=replace(model.division, total_windows=int(value)))
        case "W" if int(value) > 0:  # with the weights that were tuned at the usual number
            return model.but(
                n_windows=int(value), tuning_windows=model.tuning_windows or model.n_windows
            )
        case "N" if int(value) > 0:
            return InGroups(model, int(value))
        case "shuffled":
            return Shuffled(model)
        case "full":
            return model.but(learning=replace(model.learning, full=True))
        case "svm" if float(value) > 0:
            return model.but(learning=replace(model.learning, svm_weight=float(value)))
        case "bias" if isinstance(model, StructuredDetector):
            return model.but(bias=float(value))
        case "as written":  # section 5.2 of the thesis
            pruning = replace(model.pruning, keep_far=False, stored=None, probabilities=True)
            return model.but(pruning=pruning, solver="max-product")
        case "solver" if value in METHODS:
            on_costs = value != "max-product"
            if on_costs and isinstance(model, LocLearn) and model.pruning:
                model = model.but(pruning=replace(model.pruning, probabilities=False))
            return model.but(
                solver=value, solver_options={"patience": 10} if value == "lbp" else {}
            )
        case "bits" | "kappa" if float(value) > 0:
            return model.but(
                codes=replace(model.codes, **{key: (int if key == "bits" else float)(value)})
            )
        case "quantile" if 0 < float(value) <= 1:
            return model.but(pruning=replace(model.pruning, quantile=float(value)))
        case "stored" if not value:
            share = np.interp(model.n_windows, (100, 500, 1000), (0.51, 0.28, 0.23))  # Table 5.1
            return model.but(pruning=replace(model.pruning, stored=float(share)))
        case "stored" if 0 < float(value) <= 100:
            return model.but(pruning=replace(model.pruning, stored=float(value) / 100))
        case "retuned":
            return model.but(division=replace(model.division, retune=True))
        case fill if fill in FILLS:
            return model.but(pruning=replace(model.pruning, fill=fill))
    raise ValueError(key)


def _turn(option: str) -> int:
    key = option.partition("=")[0]
    return _FIRST_OPTIONS.index(key) if key in _FIRST_OPTIONS else len(_FIRST_OPTIONS)


def _literal(model: LocLearn, base: str) -> LocLearn:
    """One of our setups, with all undone that contradicts the thesis."""
    cues = [Scaled(x.cue) if isinstance(x, Normalised) else LearnedShape() for x in model.cues]
    model = model.but(cues=cues)
    if model.learning:
        model = model.but(learning=replace(model.learning, folds=1, standardised=False))
    if model.codes:
        model = model.but(codes=replace(model.codes, kappa=1.0))
    if base in _SOLVED_BY_TRWS:
        return model.but(solver="trws", solver_options={"max_iter": 100})
    if base in ("k", "l") and model.pruning:
        pruning = replace(model.pruning, probabilities=True)
        return _with_option(model.but(pruning=pruning, solver="max-product"), "stored", "")
    return model
