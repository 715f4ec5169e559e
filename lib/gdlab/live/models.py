"""Read a linear model of PyTorch, Keras or scikit-learn, without importing its library."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gdlab.diagnosis import ModelSettings, Optimizer

KERAS_OPTIMIZERS: dict[str, Optimizer] = {"Adam": "adam", "AdamW": "adam", "RMSprop": "rmsprop"}
OTHER_LAYER_NAME = re.compile("Dropout|Norm|Rescaling|Noise")
INTERCEPT_NAME = re.compile(r"bias|intercept|(^|\.)(b|c|theta_?0|w_?0)$", re.IGNORECASE)


@dataclass(frozen=True)
class LinearModel:
    slopes: object
    intercept: object | None
    settings: ModelSettings
    lr: float | None = None


def read_model(model: Any) -> LinearModel | None:
    """Return the parameters and settings of `model`, or None if it is no library's model."""
    if hasattr(model, "get_weights"):  # before PyTorch: on that backend it is a module too
        return _read_keras(model)
    if hasattr(model, "named_parameters"):
        return _read_pytorch(model)
    return _read_sklearn(model) if hasattr(model, "get_params") else None


def _refuse_non_linear(reason: str) -> ValueError:
    return ValueError(
        f"The model is not linear: {reason}. Linear regression is one layer with one output and "
        "no activation."
    )


def _list_other_layers(layers: Iterable[object]) -> tuple[str, ...]:
    return tuple(filter(OTHER_LAYER_NAME.search, (type(layer).__name__ for layer in layers)))


def _read_pytorch(model: Any) -> LinearModel:
    for module in model.modules():
        if type(module).__module__.endswith("modules.activation"):
            raise _refuse_non_linear(f"it has the activation {type(module).__name__}")
        if getattr(module, "out_features", 1) != 1:
            raise _refuse_non_linear(f"a layer has {module.out_features} outputs")
    parameters = dict(model.named_parameters())
    intercepts = [parameters.pop(name) for name in [*parameters] if INTERCEPT_NAME.search(name)]
    is_ambiguous = [*parameters] == ["a"]  # a + b·x and a·x + b are both common
    if len(parameters) != 1 or len(intercepts) > 1 or is_ambiguous:
        names = ", ".join(name for name, _ in model.named_parameters()) or "none"
        raise ValueError(
            f"Expected a model with one weight and at most one bias. Its parameters are: {names}. "
            "If it is linear, call watcher(slope=..., intercept=...)."
        )
    (slopes,) = parameters.values()
    settings = ModelSettings("pytorch", other_layers=_list_other_layers(model.modules()))
    return LinearModel(slopes, next(iter(intercepts), None), settings)


def _read_keras(model: Any) -> LinearModel:
    layers = getattr(model, "layers", [model])
    for layer in layers:
        activation = getattr(getattr(layer, "activation", None), "__name__", "linear")
        if activation != "linear":
            raise _refuse_non_linear(f"it has the activation {activation}")
    dense_layers = [layer for layer in layers if hasattr(layer, "units")]
    if [layer.units for layer in dense_layers] != [1]:
        raise _refuse_non_linear(
            f"its Dense layers have {[each.units for each in dense_layers]} units"
        )
    if not (weights := dense_layers[0].get_weights()):
        raise ValueError(
            "The model has no weights yet. Begin it with keras.Input((feature_count,))."
        )
    optimizer, lr = getattr(model, "optimizer", None), None
    name = KERAS_OPTIMIZERS.get(type(optimizer).__name__)
    if optimizer is not None:
        lr = float(f"{float(optimizer.learning_rate):.6g}")  # it is stored as a float32
        if type(optimizer).__name__ == "SGD":
            name = "momentum" if optimizer.momentum else "gradient_descent"
    loss = getattr(model, "loss", None) or "mse"
    loss_name = getattr(loss, "name", getattr(loss, "__name__", str(loss))).lower()
    settings = ModelSettings(
        "keras",
        name,
        has_penalty=dense_layers[0].kernel_regularizer is not None,
        has_other_loss=bool(re.search("mae|absolute|huber|log|entropy", loss_name)),
        other_layers=_list_other_layers(layers),
    )
    return LinearModel(weights[0], weights[1] if len(weights) > 1 else None, settings, lr or None)


def _read_sklearn(model: Any) -> LinearModel:
    if hasattr(model, "named_steps"):
        raise ValueError(
            "A Pipeline's coefficients belong to its transformed features. Use "
            "watch(pipeline[:-1].transform(x), y), and then watcher(pipeline[-1])."
        )
    if not hasattr(model, "coef_"):
        raise ValueError(
            f"The {type(model).__name__} has no coef_. Give a linear model that has been fitted."
        )
    options = model.get_params()
    is_sgd = "eta0" in options
    has_known_rate = options.get("learning_rate") in ("constant", "invscaling")
    settings = ModelSettings(
        "sklearn",
        "gradient_descent" if is_sgd else None,
        # SGDRegressor's default penalty moves the minimum by about 0.01% on standardised features.
        has_penalty=options.get("penalty", "l2") is not None and options.get("alpha", 0) > 1e-4,
        has_other_loss=options.get("loss", "squared_error") != "squared_error",
        update_count=int(model.t_) - 1 if has_known_rate and not options["warm_start"] else None,
        rate_exponent=options["power_t"] if options.get("learning_rate") == "invscaling" else 0.0,
    )
    intercept = model.intercept_ if options.get("fit_intercept", True) else None
    uses_eta0 = is_sgd and options["learning_rate"] != "optimal"
    return LinearModel(model.coef_, intercept, settings, options["eta0"] if uses_eta0 else None)
