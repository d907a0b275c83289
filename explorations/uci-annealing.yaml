# The exploration of Ramos-Pollán, Guevara-López and Oliveira: does annealing on the AUC (ffsaroc) beat
# annealing on the squared error (ffsa)? 560 trials in 280 pairs.
name: uci-annealing
seed: 0
datasets: [haber, liver, mmass, pimadiab, spectf]
split:
  test_fraction: [0.3, 0.5]
prepare:
  scale: none           # the paper states neither scaling nor activation; these two are Encog's defaults
network:
  layers: [1, 2, 3]
  neurons: {1: [8, 18], 2: [8, 18], 3: [3, 8]}
  outputs: 2
  activation: tanh
engines: [ffsa, ffsaroc]
training:
  epochs: 200
  stop_error: 0.0001
  start_temp: [10, 20]
  end_temp: 2
  cycles: 100
