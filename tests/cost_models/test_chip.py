import json

import pytest

from autotune import CaseError, Chip
from cost_models.chip import chip_names

PLATFORM = """\ufeff# written for this test
[version]
SoC_version=Ascend910B4-1
Short_SoC_version=Ascend910B
NpuArch=2201
[SoCInfo]
ai_core_cnt=20
vector_core_cnt=40
memory_size=
l2_size=176160768
[AICoreSpec]
cube_freq=1650
ub_size=196608
"""


@pytest.mark.parametrize("name", chip_names())
def test_every_parameter_has_a_unit_a_range_and_a_source(name):
    for parameter in Chip.load(name).parameters:
        assert parameter.unit
        assert parameter.source
        assert parameter.low <= parameter.value <= parameter.high
        assert (parameter.evidence == "assumed") == parameter.source.startswith("assumed")


def test_a_platform_file_takes_its_parts_timing(tmp_path):
    (tmp_path / "part.ini").write_text(PLATFORM)
    chip = Chip.load(tmp_path / "part.ini")
    assert (chip.cores, chip.mhz, chip.ub_bytes, chip.l2_bytes) == (40, 1650, 196352, 168 * 2**20)
    assert chip.parameters == Chip.load("910b4-1").parameters != Chip.load("910b2").parameters


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2201", "2002", "2002 has no timing model"),
        ("ub_size", "x", "ub_size"),
        ("=40", "=0", "cores"),
    ],
)
def test_a_platform_file_that_cannot_be_used(tmp_path, old, new, message):
    (tmp_path / "part.ini").write_text(PLATFORM.replace(old, new))
    with pytest.raises(CaseError, match=message):
        Chip.load(tmp_path / "part.ini")


def test_overrides():
    chip = Chip.load("Ascend910B2", cores=8, hbm_rate=2.0)
    assert (chip.cores, chip.rates["hbm_rate"]) == (8, pytest.approx(2e12 / 1.8e9))
    for bad in ({"cores": 0}, {"cores": 1.5}, {"hbm_rate": -1}, {"colour": 1}):
        with pytest.raises(CaseError, match=next(iter(bad))):
            Chip.load("Ascend910B2", **bad)


def test_a_chip_file_round_trips_and_a_newer_one_is_refused(tmp_path):
    chip, path = Chip.load("Ascend950DT_9581", cores=16), tmp_path / "chip.json"
    path.write_text(json.dumps(chip.to_record()))
    assert Chip.load(path) == chip
    path.write_text(json.dumps(chip.to_record() | {"format_version": 99}))
    with pytest.raises(CaseError, match="newer"):
        Chip.load(path)
