"""Finding a network's files: in a folder, in Hugging Face's cache, or else on its hub."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

DEFAULT_NETWORK = "facebook/dinov2-small"

# A later upload under the same name would make every saved model refuse to run.
_REVISIONS = {DEFAULT_NETWORK: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}


def network_folder(name: str) -> Path:
    """The folder with a network's configuration and weights. Raises the hub client's errors."""
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute() or name.startswith(".") or name.count("/") > 1:
        raise FileNotFoundError("there is no such folder")
    revision = _REVISIONS.get(name)
    with suppress(FileNotFoundError):
        return _gathered(partial(_cached, name, revision))
    return _gathered(partial(_downloaded, name, revision))


def _gathered(fetch: Callable[[str], str]) -> Path:
    """The files are asked for by name, since the hub's requests for a listing have no timeout."""
    from huggingface_hub.utils import EntryNotFoundError

    folder = Path(fetch("config.json")).parent
    with suppress(FileNotFoundError, EntryNotFoundError):
        fetch("model.safetensors")
        return folder
    index = json.loads(Path(fetch("model.safetensors.index.json")).read_bytes())
    for shard in sorted(set(index["weight_map"].values())):
        fetch(shard)
    return folder


def _cached(name: str, revision: str | None, file: str) -> str:
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
        raise FileNotFoundError(file)
    return path


def _downloaded(name: str, revision: str | None, file: str) -> str:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    # The download would keep trying a silent hub for minutes. This asks once.
    url = hf_hub_url(name, file, revision=revision)
    get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    return str(hf_hub_download(name, file, revision=revision))
