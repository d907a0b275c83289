# Does ffsaroc's gain over ffsa survive scaled inputs? 2,400 trials, on 20 splits of each dataset.
# Try: biomedpy report runs/uci-scaling --table improvement --by activation --by scale
name: uci-scaling
datasets: [haber, liver, mmass, pimadiab, spectf]
split: {test_fraction: 0.3, repeats: 20}
prepare:
  scale: [none, minmax, standard]
network:
  hidden: [8, 18x8]
  outputs: 2
  activation: [tanh, sigmoid]
engines: [ffsa, ffsaroc]
