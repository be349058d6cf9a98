data: voc07
seeds: [0, 1, 2, 3, 4]
negative_photos: 100
surf_words: 2000
tuning_trials: 96
large_replicates: 3
