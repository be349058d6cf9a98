data: voc07
surf_words: 3000
costs: [1000.0, 3000.0, 10000.0]
duality_gap: 0.005
side_view_class: cow
timed_photos: 2
tuning_trials: 32
