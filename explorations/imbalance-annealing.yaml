# The two papers' questions together: does annealing on the AUC help more when positives are rare? 2,160 trials.
name: imbalance-annealing
datasets:
  - {simulate: gaussian, features: [5, 10, 20]}
split:
  train_size: [100, 1000]
  prevalence: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
  test_size: 10000
  repeats: 30
prepare: {scale: none}
network: {layers: 1, neurons: 3, outputs: 1, activation: sigmoid}
engines: [ffsa, ffsaroc]
