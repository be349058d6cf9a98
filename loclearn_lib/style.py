"""The colours and the width of all figures."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#7F8794",
)  # fmt: skip
BLACK = "#000000"
WIDTH = 5.4  # inches: narrow, so that a phone shows text of 10 points at a size that can be read
