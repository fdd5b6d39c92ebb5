"""What an estimator holds beside its declared fields: arguments, and what others attach to it."""

import inspect
from typing import Any


def is_estimator(cls: type) -> bool:
    return hasattr(cls, "get_params")


def arguments(cls: Any) -> dict[str, inspect.Parameter]:
    """An estimator's named arguments. Other classes have none."""
    if not is_estimator(cls):
        return {}
    _, *parameters = inspect.signature(cls.__init__).parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def default_arguments(cls: type) -> dict[str, Any]:
    return {name: p.default for name, p in arguments(cls).items() if p.default is not p.empty}


def take_additions(state: dict[str, Any]) -> dict[str, Any]:
    """Remove from `state` what scikit-learn or the user has attached, and give it as fields."""
    fields = {}
    if (routing := state.pop("_metadata_request", None)) is not None:
        fields["metadata_requests"] = {
            method: asked
            for method, request in vars(routing).items()
            if (asked := _asked_for(request))
        }
    if "_sklearn_output_config" in state:
        fields["output_config"] = state.pop("_sklearn_output_config")
    # A name with an underscore at either end is ours, and must have been declared.
    if names := [name for name in state if name == name.strip("_")]:
        fields["user_attributes"] = {name: state.pop(name) for name in names}
    return fields


def restore_additions(estimator: Any, fields: dict[str, Any]) -> None:
    """Remove from `fields` what `take_additions` gave, and attach it again."""
    from sklearn import config_context  # slow to import, and reading label files needs none of it

    with config_context(enable_metadata_routing=True):
        for method, requests in fields.pop("metadata_requests", {}).items():
            getattr(estimator, f"set_{method}_request")(**requests)
    if "output_config" in fields:
        estimator._sklearn_output_config = fields.pop("output_config")
    vars(estimator).update(fields.pop("user_attributes", {}))


def _asked_for(request: Any) -> dict[str, Any]:
    aliases = getattr(request, "requests", {})
    return {name: alias for name, alias in aliases.items() if alias is not None}
