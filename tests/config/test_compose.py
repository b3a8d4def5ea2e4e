import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome import SmarthomeError
from smarthome.config import registries
from smarthome.config.compose import compose, configure
from smarthome.config.options import SearchPath, describe, option_files, searching
from smarthome.config.schema import NAMED_GROUPS, validate


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["agent=madrll"], "agent=madrll is not known. Did you mean 'madrl'"),
        (["sead=1"], "sead is not a setting. Did you mean 'seed'"),
        (["+train.episode=1"], "train.episode is not a setting. Did you mean 'episodes'"),
        (["++agent.network.hiden=[4]"], "Did you mean 'hidden'"),
        (["env.appliances.ev.arrival_hour.men=1"], "Did you mean 'mean'"),
        (["env.appliances.heatr.max_kw=1"], "env.appliances.heatr .* Did you mean 'heater'"),
        (["env.appliances.x.kind=batery"], "Did you mean 'battery'"),
        (["seed.x=1"], "seed.x is not a setting"),
        (["seeds=0"], "seeds=0 is not valid: .* greater than or equal to 1"),
        (["seeds=true"], "seeds=True is not valid"),
        (["agent.discount=1.5"], "agent.discount=1.5 is not valid: .* less than or equal to 1"),
        (["agent.learning_rate=nan"], "agent.learning_rate=nan is not valid"),
        (["agent.bootstrap=selfish"], "'egocentric', 'agnostic' or 'empathic'"),
        (["eval.first_day=01/02/2023"], "eval.first_day=01/02/2023 is not valid"),
        (["eval.first_day=20230102"], "eval.first_day=20230102 is not valid"),
        (["prices=file"], "prices.path is missing"),
        (["prices.path=x.csv"], "prices.path .* prices=file"),
        (["prices=hourly", "prices.cents_per_kwh=[1,2]"], "at least 24 items"),
        (["env=nrel_home", "prices=none"], "needs prices"),
        (["env=nrel_home", "env.case=13"], "env.case=13 is not known"),
        (["env.clock.step_minutes=7"], "must divide an hour"),
        (["env.observations.thesis=[hour,outdoor]"], "Did you mean 'outdoor_c'"),
        (["agent=rule", "transfer=run", "transfer.path=x"], "needs a learner"),
        (["env.timezone=Europe/Berln"], "Did you mean 'Europe/Berlin'"),
        (["env.appliances.heater.max_kw=1e300"], "max_kw=1e.300 is not valid"),
        (["seed=1,2"], "add -m"),
        (["madrl"], "cannot read 'madrl'"),
    ],
)
def test_bad_input_names_its_cause(overrides, message):
    with pytest.raises(SmarthomeError, match=message):
        configure(overrides)


def test_a_home_picks_its_defaults_and_the_user_overrules_them():
    assert configure(["env=heater"]).name("weights") == "schedule"
    assert configure(["weights=random", "env=heater"]).name("weights") == "random"


def test_settings_tuned_for_a_pair_load_by_themselves():
    assert configure(["env=heater"]).agent.discount == 0.5
    assert configure(["env=heater_ev"]).agent.discount == 0.99
    assert configure(["env=heater", "agent.discount=0.7"]).agent.discount == 0.7


def test_the_users_value_wins_over_a_case():
    config = configure(["env.appliances.interruptible.penalty=4", "env=nrel_home", "env.case=32"])
    load = config.home.appliances["interruptible"]
    assert (load.penalty, load.power_kw) == (4, 6)


def test_a_saved_config_changes_only_where_it_is_overridden():
    saved = configure(["env=heater", "seed=5", "agent.batch_size=8"]).plain
    changed = configure(["weights=random"], saved).plain
    assert changed == saved | {"weights": {"name": "random"}}


def test_saved_text_is_never_interpolated(monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    saved = configure([]).plain
    saved["env"]["name"] = "${oc.env:SECRET}"
    assert configure(["eval.seed=${seed}"], saved).name("env") == "${oc.env:SECRET}"


@settings(max_examples=60)
@given(st.text("aé0 ()[]/=€\\'&:.-", min_size=1, max_size=10).map(lambda text: f"a{text}z"))
def test_a_column_name_needs_no_quotes(name):
    node = compose(["prices=file", "prices.path=x", f"prices.column={name}"])
    assert node["prices"]["column"] == name


def test_a_users_file_with_a_built_in_name_is_refused(tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env" / "heater.yaml").write_text("name: mine")
    with pytest.raises(SmarthomeError, match="rename it"), searching(SearchPath(after=(tmp_path,))):
        configure([])


def test_an_appliance_named_twice_in_a_home_file_is_refused(tmp_path):
    (tmp_path / "HOME.YAML").write_text("appliances:\n  a: {kind: heater}\n  a: {kind: battery}\n")
    with pytest.raises(SmarthomeError, match="duplicate key a"):
        configure([f"env={tmp_path / 'HOME.YAML'}"])


@pytest.mark.parametrize("home", ["heater_ev", "nrel_home", "family_home"])
def test_any_one_appliance_can_be_left_out(home):
    names = list(configure([f"env={home}"]).home.appliances)
    for name in names:
        left = configure([f"env={home}", f"env.appliances.{name}=null"]).home.appliances
        assert list(left) == [other for other in names if other != name]


def test_an_appliance_can_be_left_out_in_two_ways():
    assert configure(["~env.appliances.ev"]).plain == configure(["env.appliances.ev=null"]).plain


@pytest.mark.parametrize("home", ["heater", "heater_ev", "nrel_home", "family_home"])
def test_the_plain_form_is_complete(home):
    plain = configure([f"env={home}"]).plain
    assert validate(plain).plain == plain


@pytest.mark.parametrize("group", [*NAMED_GROUPS, "task"])
def test_every_registered_option_has_a_described_file(group):
    registry = NAMED_GROUPS.get(group, registries.TASKS)
    for name in registry.names:
        if registry.schema(name, group).__module__.startswith("smarthome."):
            assert describe(option_files(group)[name])
