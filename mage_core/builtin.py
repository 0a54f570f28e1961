"""Core's own components, which register like any plugin's."""

from pathlib import Path

from mage_core.credit import normalizers, shapers
from mage_core.hookspecs import hookimpl
from mage_core.protocols import Engine, Normalizer, Opponent, Reflector, Sampler, Shaper
from mage_core.rollout import engines, opponents, population, reflectors, self_play


@hookimpl
def mage_recipes() -> dict[str, Path]:
    return {"paper/common": Path(__file__).with_name("paper.yaml")}


@hookimpl
def mage_opponents() -> dict[str, type[Opponent]]:
    return {
        "random": opponents.Random,
        "noisy": opponents.Noisy,
        "switch": opponents.Switch,
        "frozen": self_play.Frozen,
        "past-self": self_play.PastSelf,
    }


@hookimpl
def mage_populations() -> dict[str, type[Sampler]]:
    return {"weighted": population.Weighted, "hardest": population.Hardest}


@hookimpl
def mage_engines() -> dict[str, type[Engine]]:
    return {"local": engines.Local, "random": engines.Random}


@hookimpl
def mage_reflectors() -> dict[str, type[Reflector]]:
    return {
        "self": reflectors.Remarks,
        "history": reflectors.Transcripts,
        "both": reflectors.Both,
        "none": reflectors.Nothing,
    }


@hookimpl
def mage_shapers() -> dict[str, type[Shaper]]:
    return {
        "differential": shapers.Differential,
        "cumulative": shapers.Cumulative,
        "single": shapers.Single,
        "final": shapers.Final,
    }


@hookimpl
def mage_normalizers() -> dict[str, type[Normalizer]]:
    return {
        "per-opponent": normalizers.PerOpponent,
        "per-group": normalizers.PerGroup,
        "batch": normalizers.Batch,
    }
