"""The numbers that meta-training sets."""

from dataclasses import dataclass, field

from loclearn_lib.runtime.stored import Part


@dataclass(frozen=True)
class Weights(Part):
    """The α of equations 2.2 and 2.3, and two settings that are tuned with them.

    Responsibilities sum to one, so weights hold for sets of any size.

    Parameters
    ----------
    objectness, pairwise : α of the unary term, and of each cue's distances.
    appearance : α of each cue's SVM.
    trust, voting : how sharply ρ follows the SVMs, and the temperature of box voting.

    Examples
    --------
    >>> Weights(pairwise={"gist": 2.0}).by_name()
    {'objectness': 1.0, 'gist': 2.0}
    """

    objectness: float = 1.0
    pairwise: dict[str, float] = field(default_factory=dict)
    appearance: dict[str, float] = field(default_factory=dict)  # for each cue's SVM
    trust: float = 0.0  # how sharply responsibilities follow the SVMs; 0 keeps them equal
    voting: float = 0.0  # the temperature of box voting; 0 returns the chosen window itself

    def by_name(self) -> dict[str, float]:
        """Those that are in use, for a table."""
        svms = {f"SVM {cue}": alpha for cue, alpha in self.appearance.items()}
        settings = {name: value for name in ("trust", "voting") if (value := getattr(self, name))}
        return {"objectness": self.objectness, **self.pairwise, **svms, **settings}
