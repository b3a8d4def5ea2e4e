"""One config has one meaning, wherever its home's file lies and whatever it is called."""

from pathlib import Path

import pytest

from smarthome import SmarthomeError
from smarthome.config.compose import compose, configure
from smarthome.config.options import SearchPath, option_files, searching

HEATER = """appliances:
  heater: {kind: heater, max_kw: 2, heat_loss_kw_per_c: 0.1, time_constant_hours: 20}
"""
METERED = "appliances: {house: {kind: fixed_load, file: {path: meter.csv}}}\n"


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["file", "option"])
def with_home(request, tmp_path):
    """Composes with a home that is given as a file, or as an option of a config folder."""

    def run(text, *overrides):
        write("mine/env/flat.yaml", "name: flat\n" * ("name:" not in text) + text)
        with searching(SearchPath(after=(tmp_path / "mine",))):
            env = "mine/env/flat.yaml" if request.param == "file" else "flat"
            return compose([f"env={env}", *overrides])

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize("home", option_files("env"))
def test_a_renamed_copy_of_a_home_behaves_as_the_original(home):
    write("copy.yaml", option_files("env")[home].read_text().replace(f"name: {home}\n", ""))
    write("data_2011-2012.csv", "")  # solar_home's, which the user brings
    for agent in [[]] if home == "elastic" else [[], ["agent=ppo"]]:
        original = configure([f"env={home}", *agent]).plain
        assert configure(["env=copy.yaml", f"env.name={home}", *agent]).plain == original


@pytest.mark.parametrize("home", ["heater", "heater_ev", "nrel_home", "family_home"])
def test_madrl_is_the_algorithm_of_the_thesis_on_every_home(home):
    agent = configure([f"env={home}", "agent=madrl"]).agent
    assert (agent.advisors, agent.aggregation, agent.bootstrap) == (
        "objective",
        "scaled",
        "egocentric",
    )


def test_later_beats_earlier(tmp_path):
    write("home.yaml", HEATER + "agents: {ppo: {epochs: 3, twins: 2, homes: 16}}")
    write(
        "mine/experiment/own.yaml",
        "# @package _global_\ndefaults: [override /agent: ppo]\nagent: {twins: 8, homes: 32}",
    )
    with searching(SearchPath(after=(tmp_path / "mine",))):
        agent = configure(["agent.homes=64", "env=home.yaml", "experiment=own"]).agent
    assert (agent.clip, agent.epochs, agent.twins, agent.homes) == (0.2, 3, 8, 64)


def test_an_experiment_beats_the_home_and_the_case_that_it_picks(tmp_path):
    write(
        "mine/experiment/own.yaml",
        "# @package _global_\ndefaults: [override /agent: ppo, override /env: nrel_home]\n"
        "agent: {discount: 0.5}\nenv: {case: 32, appliances: {interruptible: {penalty: 10}}}",
    )
    with searching(SearchPath(after=(tmp_path / "mine",))):
        config = configure(["experiment=own"])
    load = config.home.appliances["interruptible"]
    assert (config.agent.discount, load.penalty, load.power_kw) == (0.5, 10, 6)


@pytest.mark.parametrize("key", ["advisors: home", "aggregation: sum", "bootstrap: empathic"])
def test_a_home_cannot_change_an_algorithm(with_home, key):
    with pytest.raises(SmarthomeError, match=r"may not set agents\.madrl\."):
        with_home(HEATER + f"agents: {{madrl: {{{key}}}}}", "agent=rule")


def test_a_plain_home_has_neutral_agents_and_series_that_nobody_chose(with_home):
    node = with_home(HEATER, "agent=ppo")
    assert (node["agent"]["discount"], node["weather"]["mean_c"]) == (None, 3)
    assert node["defaulted"] == ["prices", "weather"]
    assert with_home(HEATER, "weather=synthetic") == with_home(HEATER) | {"defaulted": ["prices"]}
    assert with_home(HEATER, "prices.seed=1")["defaulted"] == ["weather"]
    assert with_home(HEATER + "weather: {synthetic: {mean_c: 9}}")["defaulted"] == ["prices"]
    assert configure(["env=family_home"]).defaulted == ()


def test_choosing_again_on_a_saved_config_uses_its_own_home():
    write("home.yaml", HEATER + "agents: {ppo: {epochs: 3}}")
    saved = configure(["env=home.yaml", "agent=rule"]).plain
    Path("home.yaml").unlink()
    again = configure(["weather=synthetic", "agent=ppo"], saved)
    assert (again.plain["weather"], again.agent.epochs) == (saved["weather"], 3)


@pytest.mark.parametrize("old", ["null", 11, 22, 32])
@pytest.mark.parametrize("new", ["null", 11, 21, 31])
def test_only_the_case_changes_in_a_saved_home(old, new):
    own = ["env=nrel_home", "env.appliances.battery={capacity_kwh:30,charge_kw:5}"]
    saved = configure([*own, f"env.case={old}"]).plain
    assert configure([f"env.case={new}"], saved).plain == configure([*own, f"env.case={new}"]).plain


def test_paths_start_from_the_homes_folder(with_home, tmp_path):
    text = METERED + "tariff: {file: rate.json}\nforecast: {file: {path: ahead.csv}}"
    write("mine/env/meter.csv", "1")
    node = with_home(text, "forecast=file")
    meter = node["env"]["appliances"]["house"]["file"]["path"]
    paths = [meter, node["env"]["tariff"]["file"], node["forecast"]["path"]]
    assert paths == [
        str(tmp_path / "mine/env" / n) for n in ("meter.csv", "rate.json", "ahead.csv")
    ]
    own = with_home(text, "env.tariff.file=other.json")["env"]["tariff"]["file"]
    assert own == str(tmp_path / "other.json")
    write("meter.csv", "2")
    with pytest.raises(SmarthomeError, match=r"meter\.csv could mean .* which differ"):
        with_home(text)


def test_a_home_reads_no_environment_variable(with_home, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    text = """name: ${oc.env:SECRET}
agents: {madrl: {discount: "${oc.env:SECRET}"}}
cases: {a: {timezone: "${oc.env:SECRET}"}}
"""
    node = with_home(text + HEATER, "env.case=a", "eval.seed=${seed}")
    assert "leaked" not in str(node)
    assert node["env"]["name"] == node["env"]["timezone"] == "${oc.env:SECRET}"
    assert "leaked" not in str(compose(["agent=madrl", "eval.seed=${seed}"], node))


def test_only_paths_are_made_absolute(tmp_path):
    node = compose(["prices=file", "prices.path=~p.csv", "prices.where={source:ieso,path:a}"])
    assert node["prices"]["where"] == {"source": "ieso", "path": "a"}
    assert node["prices"]["path"] == str(tmp_path / "~p.csv")


BOMB = "a0: &a0 [1,1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{','.join([f'*a{n}'] * 10)}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BOMB, "more than 20,000 values"),
        ("appliances: &a {x: *a}", "inside itself"),
        ("a: " + "[" * 5000 + "]" * 5000, "nest"),
        ("- 1", "must be a YAML mapping"),
        (
            "defaults: [prices: '${oc.env:HOME}']\n" + HEATER,
            r"prices=\$\{oc.env:HOME\} is not known",
        ),
        ("defaults: [task: export]\n" + HEATER, "defaults has 'task'"),
        ("agents: {pop: {epochs: 1}}\n" + HEATER, "Did you mean 'ppo'"),
        ("prices: synthetic\n" + HEATER, "must map each name"),
    ],
    ids=range(8),
)
def test_a_bad_home_file_is_refused(text, words):
    write("home.yaml", text)
    with pytest.raises(SmarthomeError, match=words):
        configure(["env=home.yaml"])
