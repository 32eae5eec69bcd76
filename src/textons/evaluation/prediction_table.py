"""Every image's held-out prediction, as CSV."""

from textons._core.errors import ParameterError
from textons._core.types import PathLike
from textons._io.outputs.kinds import HELD_OUT_PREDICTIONS
from textons._io.outputs.writing import atomic_write, csv_cell
from textons.evaluation.results import Evaluation, HeldOutPrediction


def write_predictions(path: PathLike, evaluation: Evaluation, method: str | None = None) -> None:
    """Write a row for each image: path, label, predicted, tested, wrong, margin.

    The rows are those of `method`, by default the best. On a learning curve, each comes from the
    largest size at which its image was tested. Raises `OutputError`.
    """
    method = evaluation.ranking[0].method if method is None else method
    curve = [result.predictions for result in evaluation.results if result.method == method]
    if not curve:
        names = ", ".join(result.method for result in evaluation.ranking)
        raise ParameterError(f"the method {method!r} was not evaluated; choose from: {names}")
    with (
        atomic_write(path, HELD_OUT_PREDICTIONS) as temporary,
        temporary.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        file.write("path,label,predicted,tested,wrong,margin\n")
        for sizes in zip(*reversed(curve), strict=True):
            row = next((each for each in sizes if each.tested), sizes[0])
            file.write(",".join(map(csv_cell, _cells(row))) + "\n")


def _cells(row: HeldOutPrediction) -> list[str]:
    margin = "" if row.margin is None else f"{row.margin:.6f}"
    return [row.path, row.label, row.predicted or "", str(row.tested), str(row.wrong), margin]
