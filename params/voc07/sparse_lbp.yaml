data: voc07
seeds: [0, 1, 2, 3, 4]
large_replicates: 3
window_counts: [500, 1000]
tuning_trials: 96
total_windows: 10000
