data: voc07
bound_classes: [bus, bicycle, horse]
surf_words: 2000
window_pairs: 8000000
