data: voc07
set_photos: 60
pin_counts: [0, 3]
