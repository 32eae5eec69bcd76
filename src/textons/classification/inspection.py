"""What a saved model holds, as plain data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textons._core.setting_text import settings_line
from textons._core.types import PathLike
from textons._store.model_file import read_header
from textons.classification.classifier import TextureClassifier
from textons.methods.recipe import classifier_name


@dataclass(frozen=True)
class ModelSummary:
    """`settings` includes the defaults. `class_sizes` counts each class's training images."""

    method: str
    classifier: str
    settings: dict[str, str]
    seed: int
    classes: list[Any]
    class_sizes: list[int]
    features: int
    blocks: list[tuple[str, int]]
    minimum_side: int
    file_bytes: int
    patches: bool
    saved_by: str

    @property
    def facts(self) -> list[tuple[str, str]]:
        """All but the classes, for people to read."""
        blocks = ", ".join(f"{name} {size:,}" for name, size in self.blocks)
        return [
            ("Method", self.method),
            ("Classifier", self.classifier),
            ("Settings", settings_line(self.settings)),
            ("Seed", str(self.seed)),
            ("Trained on", f"{sum(self.class_sizes):,} images of {len(self.classes)} classes"),
            ("Features", f"{self.features:,} ({blocks})"),
            ("Smallest image", f"{self.minimum_side}x{self.minimum_side} pixels"),
            ("Pixels", "patches of the training images" if self.patches else "none"),
            ("Saved by", f"textons {self.saved_by}"),
            ("File size", f"{self.file_bytes / 1e6:,.2f} MB"),
        ]


def summarise_model(model: TextureClassifier, path: PathLike) -> ModelSummary:
    """Describe the model that was loaded from `path`."""
    blocks = model.classifier_.blocks_
    return ModelSummary(
        method=model.method if isinstance(model.method, str) else type(model.method).__name__,
        classifier=classifier_name(model.classifier_),
        settings=model.settings_,
        seed=model.seed,
        classes=model.classes_.tolist(),
        class_sizes=model.class_sizes_.tolist(),
        features=sum(block.size for block in blocks),
        blocks=[(block.name, block.size) for block in blocks],
        minimum_side=model.extractor_.minimum_side,
        file_bytes=Path(path).stat().st_size,
        patches=model.telling_textons_ is not None and model.telling_textons_.patches_ is not None,
        saved_by=read_header(path).library or "0.2.0 or earlier",
    )
