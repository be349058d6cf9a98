data: voc07
total_windows: 10000
window_counts: [500, 1000]
surf_words: 2000
tuning_trials: 96
timed_photos: 4
most_photos: 10000
toulbar2_seconds: 10
