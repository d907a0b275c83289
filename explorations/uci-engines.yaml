# Four ways to train the same networks, beside logistic regression. 450 trials.
name: uci-engines
datasets: [haber, liver, mmass, pimadiab, spectf]
split: {test_fraction: 0.3, validation_fraction: 0.25, repeats: 10}
network:
  neurons: [3, 8]
engines:
  ffsa: {}
  ffsaroc: {}
  ffbp: {optimizer: adam, learning_rate: 0.01}
  ffpso: {}
  logreg: {}
