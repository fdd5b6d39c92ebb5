"""Turns the objects of each format into those of the next, as plain data.

Format 1 held the attributes of Python classes, and left some numbers in the source. Those numbers
are written out here, so that its files give the same answers whatever the source now says.
"""

from collections.abc import Callable

from adahmm.storage.kinds import Fields, Record

# By format and kind, a function from the old fields to the record of the next format. Inner objects
# are already upgraded. The recogniser adds its own, from events/formats/.
MIGRATIONS: dict[int, dict[str, Callable[[Fields], Record]]] = {1: {}, 2: {}}

# By kind, the fields that format 1 lacked. Only a fitted estimator gets those that end in `_`.
_ADDED: dict[str, Fields] = {
    "BoostedHMMClassifier": {"ignored_columns_": []},
    "Calibration": {"least_log_prior": -1e250},
    "ContextView": {"is_centred": False},
    "EventRecognizer": {"reader_": None},
    "Event": {"runner_up": None},
    "HMMClassifier": {"ignored_columns_": [], "outlier_mask_": None},
    "Round": {"furthest_behind": 1e250},
    "Standardiser": {"limit": 12.0},
    "WeightedBanks": {"furthest_behind": 1e250},
}

_ESTIMATORS = (
    "BoostedHMMClassifier CategoricalHMM EventRecognizer GaussianHMM GaussianMixture "
    "HMMClassifier VectorQuantizer"
)
_ESTIMATOR_ATTRIBUTES = (
    "algorithm alpha background background_ calibration_ centre_ class_prior class_prior_ classes_ "
    "classifier combiner committee_ converged_ counts_ covariance_type covariances_ emission_floor "
    "emissionprob_ feature_names_in_ history_ hmm ignored_columns_ init max_iter means_ method "
    "min_duration model_ n_components n_features_in_ n_init n_iter_ n_jobs n_mix n_rounds n_states "
    "n_symbols n_symbols_ penalty random_state settings_ sizes spread_ standard_codebook_ "
    "standardise_ startprob_ successions tol topology transmat_ update use_order use_position "
    "variance_floor verbose warm_start weights_"
)


def upgrade(version: int, kind: str, fields: Fields) -> Record:
    """The next format's record, for one object of a file of format `version`."""
    if version == 1:
        if kind in _ESTIMATORS.split():
            fields = _with_additions_apart(fields)
        is_fitted = "n_features_in_" in fields
        added = {k: v for k, v in _ADDED.get(kind, {}).items() if is_fitted or not k.endswith("_")}
        fields = added | fields
    migrate = MIGRATIONS[version].get(kind)
    return migrate(fields) if migrate else Record(kind, fields)


def _with_additions_apart(fields: Fields) -> Fields:
    """Format 1 kept the attributes that others had attached among an estimator's own."""
    names = _ESTIMATOR_ATTRIBUTES.split()
    own = {name: value for name, value in fields.items() if name in names}
    return own | {"user_attributes": {k: v for k, v in fields.items() if k not in names}}
