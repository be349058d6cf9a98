data: voc07
seeds: [0]
test_photos: 12
meta_photos: 8
tuning_trials: 32
