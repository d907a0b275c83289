# Experiment 1 of Mazurowski et al. (2008): how do prevalence, sample size and resampling affect a
# classifier? 32,400 trials.
name: imbalance-simulated
datasets:
  - {simulate: gaussian, features: [5, 10, 20], correlated: [false, true]}
split:
  train_size: [100, 1000]     # the validation set has the same size and prevalence
  prevalence: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
  test_size: 10000
  repeats: 50
prepare:
  scale: none
  balance: [none, oversample, undersample]
network: {layers: 1, neurons: 3, outputs: 1, activation: sigmoid}
engines:
  ffbp: {epochs: 1000, learning_rate: 0.1, init_range: 0.1}
  ffpso: {epochs: 100, objective: [auc, pauc]}
