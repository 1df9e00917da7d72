"""The user's settings: `config.toml` in the codeturn home, under environment variables."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import platformdirs

from codeturn import toml_errors
from codeturn.errors import BadInput

T = TypeVar("T")

_VARIABLES = {
    "sandbox": "CODETURN_SANDBOX",
    "base_image": "CODETURN_BASE_IMAGE",
    "build_network": "CODETURN_BUILD_NETWORK",
}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sandbox: Literal["auto", "local", "docker"] = "auto"
    base_image: str = "debian:bookworm-slim"
    build_network: str | None = None
    player: Annotated[str, msgspec.Meta(pattern=r"\S")] = "anonymous"
    theme: str = "dark"
    keys: dict[str, str] = {}


def home() -> Path:
    """The folder that holds the log, the settings and the user's themes."""
    chosen = os.environ.get("CODETURN_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("codeturn", False)


def cache() -> Path:
    """The folder for what is slow to build and can always be built again."""
    chosen = os.environ.get("CODETURN_CACHE")
    path = Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("codeturn", False)
    return path.absolute()


def log_path(chosen: str | os.PathLike[str] | None) -> Path:
    return Path(chosen).expanduser() if chosen else home() / "codeturn.db"


def config_path() -> Path:
    return home() / "config.toml"


def read_toml(path: Path, kind: type[T]) -> T:
    """Read a TOML file as a `kind`, or raise an error that names the file and the cause."""
    try:
        return msgspec.convert(tomllib.loads(text := path.read_text(encoding="utf-8-sig")), kind)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {error}.{toml_errors.advice(error, kind)}") from error
    except toml_errors.UNREADABLE as error:
        raise BadInput(f"{path}, {toml_errors.syntax(error, text)}") from error


def load_settings() -> Settings:
    settings = read_toml(config_path(), Settings) if os.path.exists(config_path()) else Settings()
    for field, variable in _VARIABLES.items():
        if value := os.environ.get(variable):
            try:
                settings = msgspec.convert(msgspec.to_builtins(settings) | {field: value}, Settings)
            except msgspec.ValidationError as error:
                raise BadInput(
                    f"{variable}: {error}.{toml_errors.advice(error, Settings)}"
                ) from error
    if not settings.player.isprintable():
        raise BadInput(f"{config_path()}: `player` must be a name of printable characters.")
    return settings


def save_setting(name: str, value: str) -> None:
    """Change one line of `config.toml`, and keep the user's comments and layout."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    path = config_path().resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
        document[name] = value
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
        draft.replace(path)
    except (OSError, UnicodeError, TOMLKitError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"Cannot save the {name} in {path}: {cause}.") from error
