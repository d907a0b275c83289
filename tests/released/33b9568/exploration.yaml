name: units
datasets:
  - {name: usual, file: table.csv, label: ill, ignore: [large, small, tiny]}
  - {name: large, file: table.csv, label: ill, ignore: [usual, small, tiny]}
  - {name: small, file: table.csv, label: ill, ignore: [usual, large, tiny]}
  - {name: tiny, file: table.csv, label: ill, ignore: [usual, large, small]}
prepare: {scale: [none, standard, clipped]}
network: {neurons: 2}
engines:
  ffbp: {epochs: 50, optimizer: adam}
  logreg: {l2: [0, 1]}
