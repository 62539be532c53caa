from pathlib import Path

import pytest

from stream_nb.cli import app


def settings(done):
    return done.json["model"]["settings"]


def test_a_flag_beats_a_variable_which_beats_the_config_file(cli, monkeypatch):
    Path("nb.toml").write_text('model = "textbook"\nalpha = 3\nmax-memory = "64MB"\n')
    monkeypatch.setenv("STREAM_NB_ALPHA", "2")
    command = ["evaluate", "mail.jsonl", "--config", "nb.toml", "--json"]
    assert {"model": "textbook", "alpha": 2, "max_memory": 2**26}.items() <= settings(
        cli(*command)
    ).items()
    assert settings(cli(*command, "--alpha", "0"))["alpha"] == 0


def test_a_variable_holds_several_fields_and_their_edges(cli, monkeypatch):
    monkeypatch.setenv("STREAM_NB_NUMBER", "links:0.5,1.5,text")
    assert sorted(settings(cli("evaluate", "mail.jsonl", "--json"))["number"]) == [
        "links:0.5,1.5",
        "text",
    ]


def test_one_config_file_serves_several_commands(cli):
    Path("nb.toml").write_text(
        'state = "s"\nclasses = ["spam", "ham"]\nignore = "links"\nuntil_end = true\njson = true\n'
        '[threshold]\nspam = 1.0\n[evaluate]\nmodel = "bernoulli"\n'
    )
    run, evaluate = (cli(name, "mail.jsonl", "--config", "nb.toml") for name in ("run", "evaluate"))
    assert (settings(run)["model"], settings(evaluate)["model"]) == ("auto", "bernoulli")
    assert (run.json["rules"]["classes"], settings(run)["ignore"]) == (["spam", "ham"], ["links"])
    assert evaluate.json["metrics"]["per_class"]["spam"]["recall"] == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_file_may_be_saved_by_windows(cli, encoding):
    Path("nb.toml").write_text('# Größe\nModel = "textbook"\n', encoding=encoding, newline="\r\n")
    assert (
        settings(cli("evaluate", "mail.jsonl", "--config", "nb.toml", "--json"))["model"]
        == "textbook"
    )


def test_no_output_may_write_over_the_config_file(cli):
    Path("nb.toml").write_text("top = 1\n")
    done = cli("evaluate", "mail.jsonl", "--config", "nb.toml", "--output", "nb.toml")
    assert "would write over --config" in done.stderr
    assert Path("nb.toml").read_text() == "top = 1\n"


def test_an_unknown_key_or_variable_is_named(cli, monkeypatch):
    Path("nb.toml").write_text('lable = "kind"\n')
    done = cli("evaluate", "mail.jsonl", "--config", "nb.toml")
    assert done.status == 1
    assert "'lable', which is not an option. Did you mean 'label'?" in done.stderr
    monkeypatch.setenv("STREAM_NB_MODLE", "textbook")
    assert "Did you mean 'STREAM_NB_MODEL'?" in cli("evaluate", "mail.jsonl").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate missing.csv", "missing.csv"),
        ("evaluate mail.jsonl --threshold 90", "number from 0 to 1"),
        ("evaluate mail.jsonl --threshold spam=high", "'high'"),
        ("evaluate mail.jsonl --label-wait soon", "a time such as 90s"),
        ("evaluate mail.jsonl --max-memory lots", "a size such as 500MB"),
        ("evaluate mail.jsonl --number links:2,x", "links"),
        ("evaluate mail.jsonl --text label", "'label' is the label"),
        ("evaluate mail.jsonl --delay -1", "--delay is -1"),
        ("evaluate mail.jsonl --save no/model.snb", "no such folder"),
        ("evaluate mail.jsonl --config missing.toml", "missing.toml"),
        ("evaluate mail.jsonl --config mail.jsonl", "is not TOML"),
        ("evaluate mail.jsonl --labels ./mail.jsonl", "the source itself"),
        ("inspect nowhere", "There is no model at nowhere"),
        ("inspect mail.jsonl", "model file"),
        ("run mail.jsonl", "--state"),
        ("send mail.jsonl mail.jsonl", "would write over the source"),
    ],
)
def test_a_users_error_is_one_clear_message(cli, arguments, message):
    done = cli(*arguments.split())
    assert (done.status != 0, done.stdout) == (True, "")
    assert message in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", app.commands)
def test_help_gives_an_example(cli, name):
    assert f"  stream-nb {name} " in cli(name, "--help").stdout
