"""The samplers by name."""

from optuna import samplers

from autotune.core.settings import USUAL_TRIALS, Settings
from autotune.search.guided import GuidedSampler
from autotune.search.space import Space


def sampler_for(space: Space, settings: Settings) -> samplers.BaseSampler:
    diverse_trials = (settings.trials or USUAL_TRIALS) * 2 // 3
    return optuna_sampler(settings) or GuidedSampler(space, diverse_trials)


def optuna_sampler(settings: Settings) -> samplers.BaseSampler | None:
    """None for `guided`."""
    seed, trials = settings.seed, settings.trials or USUAL_TRIALS
    match settings.sampler:
        case samplers.BaseSampler() as own:
            return own
        case "tpe":
            return samplers.TPESampler(seed=seed)
        case "cmaes":
            return samplers.CmaEsSampler(seed=seed)
        case "nsga2":  # its default population would outlast a short study
            population = min(max(trials // 4, 4), 50)
            return samplers.NSGAIISampler(population_size=population, seed=seed)
        case "random":
            return samplers.RandomSampler(seed=seed)
    return None
