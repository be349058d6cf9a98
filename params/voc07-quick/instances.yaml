data: voc07
test_photos: 12
meta_photos: 8
set_photos: 12
pin_counts: [0, 3]
