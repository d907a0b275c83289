# A part of imbalance-simulated that takes about a minute on two cores. 3,240 trials.
name: imbalance-quick
datasets:
  - {simulate: gaussian, features: [5, 10, 20]}
split:
  train_size: [100, 1000]
  prevalence: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
  test_size: 10000
  repeats: 10
prepare:
  scale: none
  balance: [none, oversample, undersample]
network: {layers: 1, neurons: 3, outputs: 1, activation: sigmoid}
engines:
  ffbp: {epochs: 1000, learning_rate: 0.1, init_range: 0.1}
  ffpso: {epochs: 100, objective: [auc, pauc]}
