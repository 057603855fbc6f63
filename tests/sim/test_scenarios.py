import pytest

from linkadapt.errors import InputError
from linkadapt.sim import catalog
from linkadapt.sim.loading import parse_overrides, sections
from linkadapt.sim.printing import as_toml
from linkadapt.sim.scenario import Scenario


def changed(name, *assignments):
    return catalog.load(name, parse_overrides(assignments))


@pytest.mark.parametrize("name", catalog.builtin_names())
def test_a_printed_scenario_reads_back_the_same(name, tmp_path):
    scenario = changed(name, f"data_dir={tmp_path}", 'description="a \\"b\\"\\n[c]"')
    (tmp_path / "copy.toml").write_text(as_toml(scenario))
    assert catalog.load(str(tmp_path / "copy.toml")) == scenario


def test_every_field_is_documented():
    def undocumented(model):
        for name, field in model.model_fields.items():
            inner = list(sections(field.annotation))
            if not (inner or field.description or name == "kind"):
                yield f"{model.__name__}.{name}"
            for section in inner:
                yield from undocumented(section)

    assert list(undocumented(Scenario)) == []


def test_quick_has_the_rows_of_the_paper():
    assert catalog.load("quick").agents == catalog.load("paper").agents


def test_the_field_baseline_is_36_ollas():
    assert len({row.name for row in catalog.load("field").baseline.rows()}) == 36


def test_an_override_finds_a_row_whose_name_has_a_dot():
    rows = changed("quick", "agents.olla-0.1.policy.nack_step_db=0.2").agents
    steps = [row.policy["nack_step_db"] for row in rows if row.name.startswith("olla-0")]
    assert steps == [0.01, 0.2]


def test_an_override_wins_over_every_case():
    cases = catalog.cases(changed("field", "reports.period_ms=7"))
    assert {tuple(case.reports.period_ms) for case in cases.values()} == {(7,)}


def test_another_kind_of_channel_starts_from_its_own_defaults():
    assert changed("quick", "channel.kind=fading", "channel.branches=3").channel.branches == 3


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("channel.pahts=3", "Did you mean channel.paths"),
        ("sweep_period_ms=5", "Did you mean channel.sweep_period_ms"),
        ("channel.beams.x=1", "channel.beams is not a field"),
        ("channel.doppler_hz=5", "another kind of channel"),
        ("channel.sweep_period_ms=7", "channel.sweep_period_ms: .*5, 10, 20"),
        ("channel.speed_kmh=[20, 10]", "lowest, highest"),
        ("link.mcs_max=28 29", "link.mcs_max"),
        ("link.mcs_min=28", "mcs_min <= mcs_max"),
        ("seed=true", "seed cannot be true or false"),
        ("slot_ms=nan", "slot_ms"),
        ("agents.nobody.report=snr", "one of ql-bler-10"),
        ("agents.table.name=genie", "'genie' is taken"),
        ("seed.low=1", "no fields"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_override_names_the_cause(assignment, message):
    with pytest.raises(InputError, match=message):
        changed("quick", assignment)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"seed = ", "not valid TOML"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * 1_000_001, "too large"),
        (b'extends = "slow"', "choose from .*quick"),
        (b'[[cases]]\nname = "a"\nset.link.tb_bit = 100', "Case a: .*link.tb_bits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_the_cause(content, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        catalog.load(str(tmp_path / "bad.toml"))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "own.toml").write_bytes(b'\xef\xbb\xbfextends = "quick"\r\n\r\nseed = 7\r\n')
    scenario = catalog.load(str(tmp_path / "own.toml"))
    assert (scenario.seed, scenario.data_dir) == (7, str(tmp_path))
