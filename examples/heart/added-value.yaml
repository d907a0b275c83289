datasets:
  - {file: patients.xlsx, label: diagnosis, positive: disease, ignore: patient}
split: {folds: 5, repeats: 4, inner_folds: 3}
prepare:
  columns:
    history: [age, sex, chest_pain]
    routine: [age, sex, chest_pain, blood_pressure, cholesterol, high_sugar, ecg]
    exercise: [age, sex, chest_pain, max_heart_rate, exercise_angina, "st_*"]
    everything: all
engines:
  lasso:
    penalty: [0.001, 0.01, 0.03, 0.1]
