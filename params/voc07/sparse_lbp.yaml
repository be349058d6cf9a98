data: voc07
seeds: [0, 1, 2]
window_counts: [500, 1000]
tuning_trials: 96
