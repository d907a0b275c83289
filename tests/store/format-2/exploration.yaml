datasets: [haber, thyroid]
split: {folds: 2, validation_fraction: 0.2, inner_folds: 2}
network: {neurons: 2}
engines: {ffsa: {epochs: 5}, logreg: {}}
