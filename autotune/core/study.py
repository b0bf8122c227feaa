"""A case's trials as an Optuna study, whose parameters are the knobs that ran."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from autotune.core.trial import Ground, Trial


def new_study(
    name: str,
    sampler: BaseSampler | None = None,
    storage: BaseStorage | None = None,
    objectives: int = 1,
) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce every study
    try:
        return optuna.create_study(
            study_name=name, directions=["minimize"] * objectives, sampler=sampler, storage=storage
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def study_of(
    name: str, trials: Sequence[Trial], basis: str, storage: BaseStorage | None = None
) -> optuna.Study:
    """A trial that cannot win breaks a constraint, so it is never the study's best."""
    study = new_study(name, optuna.samplers.RandomSampler(), storage)
    params = list(map(_params, trials))
    names = dict.fromkeys(name for each in params for name in each)
    ranges = {name: _range([each[name] for each in params if name in each]) for name in names}
    for trial, own in zip(trials, params, strict=True):
        time_us = trial.time_us(basis)
        untimed = TrialState.FAIL if trial.is_barred_for(Ground.UNMEASURED) else TrialState.PRUNED
        about = {"knobs": trial.tiling.knobs} | ({"failure": trial.barred} if trial.bar else {})
        frozen = optuna.create_trial(
            state=TrialState.COMPLETE if time_us else untimed,
            value=time_us,
            params=own,
            distributions={name: ranges[name] for name in own},
            user_attrs=about,
            constraints={"barred": 1} if trial.bar else None,
        )
        study.add_trial(frozen)
    return study


def _params(trial: Trial) -> dict[str, Any]:
    """Two templates may mean different things by one knob, so each has parameters of its own."""
    knobs = trial.tiling.knobs or {}
    return {n if n == "template" else f"{knobs['template']}.{n}": v for n, v in knobs.items()}


def _range(values: list[Any]) -> BaseDistribution:
    if isinstance(values[0], str):
        return CategoricalDistribution(sorted(set(values)))
    return IntDistribution(min(values), max(values))
