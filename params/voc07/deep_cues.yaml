data: voc07
surf_words: 2000
tuning_trials: 96
