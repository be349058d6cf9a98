data: voc07
seeds: [0]
test_photos: 12
meta_photos: 8
window_counts: [500]
tuning_trials: 32
total_windows: 2000
