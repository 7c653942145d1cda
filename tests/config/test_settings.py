import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_config.durations import format_duration, parse_duration
from taskmill_config.errors import UsageError
from taskmill_config.loading import load_settings
from taskmill_config.settings import Settings


def test_flags_then_environment_then_dotenv_then_toml(monkeypatch):
    names = ["max_iterations", "max_tokens", "max_parallel", "concurrency"]
    Path("taskmill.toml").write_text("".join(f"{name} = 1\n" for name in names))
    Path(".env").write_text("OTHER=x\n" + "".join(f"TASKMILL_{n.upper()}=2\n" for n in names[1:]))
    for name in names[2:]:
        monkeypatch.setenv(f"TASKMILL_{name.upper()}", "3")
    settings = load_settings(concurrency=4, max_parallel=None)
    assert [getattr(settings, name) for name in names] == [1, 2, 3, 4]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("file", [("taskmill.toml", 'model = "é"'), (".env", "TASKMILL_MODEL=é")])
def test_files_as_windows_saves_them(file, encoding):
    Path(file[0]).write_bytes(f"{file[1]}\r\n".encode(encoding))
    assert load_settings().model == "é"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("taskmill.toml", "max_token = 5", "max_token in taskmill.toml. Did you mean max_tokens?"),
        (".env", "TASKMILL_MODLE=x", "TASKMILL_MODLE in .env. Did you mean TASKMILL_MODEL?"),
        ("taskmill.toml", "max_tokens = 0", "max_tokens in taskmill.toml should be greater"),
        (".env", "TASKMILL_MAX_TIME=soon", "TASKMILL_MAX_TIME in .env should be a duration"),
        (".env", "TASKMILL_MAX_COST=nan", "should be a finite number"),
        (".env", "OPENAI_BASE_URL=localhost:8000", "should be a URL such as"),
        (".env", "TASKMILL_REDIS_URL=:hunter22@host", "should start with redis://"),
        ("taskmill.toml", "input_price = 1", "set both"),
        ("taskmill.toml", "max_time = 10m", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named_with_its_mend(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(UsageError, match=re.escape(message)) as raised:
        load_settings()
    assert "hunter22" not in str(raised.value)


def test_the_example_file_shows_every_setting_and_its_true_default(root):
    text = (root / "config" / "taskmill.example.toml").read_text()
    lines = re.findall(r"^# (\w+ = .*?)(  # example)?$", text, re.MULTILINE)
    everything = tomllib.loads("\n".join(line for line, _ in lines))
    defaults = tomllib.loads("\n".join(line for line, example in lines if not example))
    assert Settings(**everything).model_fields_set == set(Settings.model_fields)
    assert Settings(**defaults).model_dump() == Settings().model_dump()


@given(st.integers(0, 3599) | st.integers(1, 1439).map(lambda minutes: minutes * 60))
def test_durations_round_trip(seconds):
    assert parse_duration(format_duration(seconds)) == seconds
