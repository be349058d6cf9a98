data: voc07
detected_classes: [bus, cat, horse]
split_photos: 300
surf_words: 500
side_view_class: cow
timed_photos: 2
test_classes: [bus, horse]
meta_photos: 8
