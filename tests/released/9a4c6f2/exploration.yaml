name: study
datasets:
  - {file: table.csv, label: ill, group: patient, site: hospital}
split: {folds: sites, inner_folds: 2}
network: {neurons: 2, activation: relu}
engines:
  ffbp: {epochs: 30, optimizer: adam, objective: cross_entropy}
  logreg: {l2: [1, 10]}
  lasso: {penalty: 0.08}
  sgb: {trees: 10}
  diverging: {engine: ffbp, epochs: 30, learning_rate: 1000, l2: 1000}
