"""The thesis's three cheaper kinds of inference, as `LocLearn`'s `division`, `codes` and `pruning`."""
