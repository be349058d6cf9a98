data: voc07
test_photos: 12
meta_photos: 8
total_windows: 2000
window_counts: [500]
surf_words: 500
tuning_trials: 32
most_photos: 1000
