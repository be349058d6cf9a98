data: voc07
detected_classes: [bus, cat, horse]
split_photos: 300
surf_words: 500
timed_photos: 2
test_classes: [bus, horse]
meta_photos: 8
