data: voc07
surf_words: 3000
costs: [300.0, 1000.0, 3000.0]
side_view_class: cow
timed_photos: 2
tuning_trials: 32
