"""Opening any file that textons has saved."""

from typing import Any

from textons._core.stage import Stage
from textons._core.types import PathLike
from textons._store.gallery_file import is_gallery
from textons._store.storage import load_stage, stored_tag
from textons.classification.classifier import TextureClassifier
from textons.classification.transformer import TextureFeatures


def load(path: PathLike) -> Any:
    """Read any file that textons has saved. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    TextureClassifier, TextureFeatures, Matcher or Gallery
        Whichever the file holds, ready to use.

    Raises
    ------
    ModelFileError
        If the file cannot be read, or is none of these.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from textons import TextureClassifier
    >>> stripes, noise = np.indices((48, 48))[1] % 4 / 3, np.random.default_rng(0).random((48, 48))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     TextureClassifier("lbp").fit([stripes, noise], ["a", "b"]).save(f"{folder}/m.textons")
    ...     model = load(f"{folder}/m.textons")
    >>> model.predict([noise]).tolist()
    ['b']
    """
    # The biometrics are imported only for their own files, so that a model loads sooner.
    if is_gallery(path):
        from textons.biometrics import Gallery

        return Gallery(path)
    if (tag := stored_tag(path)) == "matcher":
        from textons.biometrics import load_matcher

        return load_matcher(path)
    kind: type[Stage] = TextureFeatures if tag == TextureFeatures.stored_tag else TextureClassifier
    return load_stage(path, kind)
