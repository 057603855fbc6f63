"""Where both services keep their files."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic_settings import BaseSettings, SettingsConfigDict


class DataDir(BaseSettings):
    """Read from LINKADAPT_DATA_DIR."""

    model_config = SettingsConfigDict(env_prefix="LINKADAPT_", env_ignore_empty=True)

    data_dir: Path = user_data_path("linkadapt")
