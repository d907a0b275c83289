import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class NearestMean(ClassifierMixin, BaseEstimator):
    def __init__(self, power=2.0):
        self.power = power

    def fit(self, inputs, labels):
        self.classes_ = np.unique(labels)
        self.means_ = [inputs[labels == label].mean(axis=0) for label in self.classes_]
        return self

    def decision_function(self, inputs):
        to_negative, to_positive = ((abs(inputs - mean) ** self.power).sum(axis=1) for mean in self.means_)
        return to_negative - to_positive
