data: voc07
surf_words: 3000
seeds: [0, 1, 2]
costs: [300.0, 1000.0, 3000.0, 10000.0, 30000.0]
duality_gap: 0.005
timed_photos: 2
tuning_trials: 32
