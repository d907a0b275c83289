datasets:
  - {file: patients.xlsx, label: diagnosis, positive: disease, ignore: patient}
split: {folds: 5, repeats: 2, inner_folds: 3}
search: {samples: 6}
engines:
  mine:
    estimator: centroids.NearestMean
    params: {power: {log: [0.25, 4]}}
  lasso:
    penalty: {log: [0.001, 0.1]}
  svm:
    cost: {log: [0.03, 30]}
  xgb:
    estimator: xgboost.XGBClassifier
    params: {max_depth: {range: [1, 4]}, learning_rate: {log: [0.03, 0.5]}, n_estimators: 50}
