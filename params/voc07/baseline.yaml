# Pascal07 6x2 at full size. `--data` replaces the download with a folder of your own.
data: voc07
seeds: [0, 1, 2, 3, 4]
negative_photos: 100
surf_words: 2000
tuning_trials: 96
large_replicates: 3
equivalence_replicates: 15
