data: voc07
bound_classes: [bus, bicycle, horse]
test_photos: 12
meta_photos: 8
surf_words: 500
window_pairs: 1000000
