import numpy as np
import pytest

from linkadapt import nr
from linkadapt.errors import InputError
from linkadapt.local import LocalController

gymnasium = pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env  # noqa: E402

from linkadapt.gym import FEATURES, LinkEnv, VectorLinkEnv, score  # noqa: E402

SHORT = {"phy": "curves", "deployment.frames": 3, "learning.frames": 0}
STEADY = SHORT | {"channel": {"kind": "fading", "doppler_hz": 0, "rice_k": 1e6}}
CQI, ACKS, NACKS, ANSWERED = map(FEATURES.index, ("cqi", "acks", "nacks", "answered_mcs"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("where", [{}, {"scenario": "field", "case": "mixed-speeds"}])
def test_the_environment_passes_gymnasiums_check(where):
    check_env(gymnasium.make("linkadapt/Link-v0", overrides=SHORT, **where).unwrapped)


def test_vector_episodes_end_together_and_restart_on_fresh_channels():
    envs = gymnasium.make_vec("linkadapt/Link-v0", 32, overrides=SHORT)
    assert isinstance(envs, VectorLinkEnv)
    first, _ = envs.reset(seed=3)
    for step in range(30):
        seen, _, terminated, truncated, _ = envs.step(envs.action_space.sample())
        assert seen in envs.observation_space
        assert not terminated.any()
        assert truncated.tolist() == [step == 29] * 32
    again, rewards, _, truncated, _ = envs.step(envs.action_space.sample())
    assert not rewards.any()
    assert not truncated.any()
    assert (again != first).any()
    assert (envs.reset(seed=3)[0] == first).all()


def test_two_true_sinrs_with_one_cqi_look_the_same():
    lowest_db = float(nr.cqi_snr_db(1)[9])
    seen = []
    for above_db in (0.2, 0.8):
        env = LinkEnv(overrides=STEADY | {"channel.mean_sinr_db": lowest_db + above_db})
        start, info = env.reset(seed=1)
        after, *_, later_info = env.step(0)
        seen.append([start.tolist(), after.tolist(), info, later_info])
    assert seen[0] == seen[1]
    assert seen[0][0][CQI] == 9


def test_the_reward_is_what_the_block_carried_and_the_answer_comes_late():
    env = LinkEnv(overrides=STEADY | {"channel.mean_sinr_db": 10, "feedback.delay_ms": 1.0})
    env.reset(seed=1)
    steps = [env.step(action) for action in (2, 24, 0)]
    assert [step[1] for step in steps[:2]] == [nr.mcs_table(1).spectral_efficiency[5], 0]
    answers = [step[0][[ACKS, NACKS, ANSWERED]].tolist() for step in steps]
    assert answers == [[0, 0, -1], [1, 0, 5], [0, 1, 27]]


@pytest.mark.parametrize("actions", [[0, 25], [-1, 0], [0], [0.5, 1.0]])
def test_an_illegal_action_is_refused(actions):
    envs = VectorLinkEnv(2, overrides=SHORT)
    envs.reset()
    with pytest.raises(InputError, match="from 0 to 24"):
        envs.step(actions)


def test_a_suite_needs_its_case_named():
    with pytest.raises(InputError, match="walking"):
        LinkEnv("field")


def test_an_agent_that_copies_the_table_scores_exactly_as_the_table():
    with LocalController() as controller:
        controller.put_agent("t", {"policy": {"kind": "table"}})
        mcs = [controller.decide(agent="t", cqi=cqi)["mcs"] for cqi in [*range(16), 0]]
    rows = [{"name": "table", "policy": {"kind": "table"}}]
    summary = score(
        lambda seen: np.array(mcs)[seen[:, CQI].astype(int)],
        "field",
        "driving",
        {"deployment.frames": 20, "agents": rows, "baseline.nack_steps_db": [1.0]},
    ).set_index("agent")
    measures = ["blocks", "bler", "spectral_efficiency", "worst_ue_bler", "gain"]
    assert summary.loc["yours", "bler"] > 0
    assert summary.loc["yours", measures].tolist() == pytest.approx(
        summary.loc["table", measures].tolist(), rel=1e-9
    )
