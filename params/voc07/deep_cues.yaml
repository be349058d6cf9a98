data: voc07
seeds: [0, 1, 2]
surf_words: 2000
tuning_trials: 96
