# The design of experiment 2 of Mazurowski et al. (2008). Their data is private, so WDBC is a stand-in.
# Features are selected on the training rows, where the paper used all rows. 8,100 trials.
name: imbalance-clinical
datasets: [wdbc]
split:
  train_size: 100
  prevalence: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
  test_size: 224
  repeats: 50
prepare:
  scale: standard
  balance: [none, oversample, undersample]
  select: [5, 10, 30]         # 30 is all
network: {layers: 1, neurons: 3, outputs: 1, activation: sigmoid}
engines:
  ffbp: {epochs: 1000, learning_rate: 0.1, init_range: 0.1}
  ffpso: {epochs: 100, objective: [auc, pauc]}
