data: voc07
seeds: [0, 1, 2, 3, 4]
large_replicates: 3
tuning_trials: 96
bit_counts: [64, 256, 512, 2048]
kappas: [0.5, 1.0, 2.0, 4.0, 8.0]
equivalence_replicates: 15
