"""scikit-learn's tools know what the estimators accept."""

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator

from adahmm import EventRecognizer, GaussianHMM, GaussianMixture, HMMClassifier, VectorQuantizer

ESTIMATORS = [
    GaussianMixture(2),
    GaussianHMM(2),
    VectorQuantizer(3),
    HMMClassifier(GaussianHMM(1)),
    EventRecognizer(),
]
# The other checks take each row for an independent sample, or expect scikit-learn's own wording.
CHECKS = {
    "check_estimator_cloneable",
    "check_valid_tag_types",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_mixin_order",
}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_the_checks_of_an_estimators_form_pass(estimator):
    assert get_tags(estimator).input_tags.allow_nan
    done = set()
    for instance, check in estimator_checks_generator(estimator):
        if (name := getattr(check, "func", check).__name__) in CHECKS:
            check(instance)
            done.add(name)
    assert len(done) > 4


def test_features_with_gaps_can_be_selected(rng):
    X = rng.normal(size=(90, 3)) * [5, 1, 5]
    X[rng.random(X.shape) < 0.1] = np.nan
    selector = SequentialFeatureSelector(GaussianHMM(1), n_features_to_select=1, cv=2).fit(X)
    assert selector.get_support().tolist() == [False, True, False]
