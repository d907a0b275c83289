# The Biomedtk paper's question, asked fairly: does training on the AUC win when every method is tuned?
# 11,200 trials.
name: uci-tuned
datasets: [haber, liver, mmass, pimadiab, spectf]
split: {folds: 5, repeats: 2, inner_folds: 3}
search: {samples: 8}
network:
  neurons: {log: [1, 16]}
  activation: [sigmoid, tanh]
engines:
  ffsa: &annealing
    epochs: {log: [2, 200]}
    step: {log: [0.05, 1]}
  ffsaroc: *annealing
  ffbp:
    optimizer: adam
    objective: cross_entropy
    learning_rate: 0.03
    epochs: 150
    l2: {log: [0.03, 30]}
  lasso:
    penalty: {log: [0.0003, 0.1]}
  svm:
    cost: {log: [0.03, 30]}
    gamma: {log: [0.001, 0.5]}
  forest:
    trees: 100
    min_leaf: {log: [1, 40]}
  sgb:
    leaves: {log: [2, 16]}
    shrinkage: {log: [0.01, 0.2]}
