"""Label files, and what writing a training set needs. A reader of the papers can skip this package."""
