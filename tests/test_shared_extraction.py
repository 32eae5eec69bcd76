"""Several fits of one extractor give together what each gives alone."""

import numpy as np
import pytest
from conftest import crops
from numpy.testing import assert_allclose

from textons._io.images.picture import open_picture
from textons.descriptors import MR8
from textons.evaluation.shared_extraction import extract_each
from textons.features.overview import with_overview
from textons.methods.recipe import make_recipe


def fits_of(method, **settings):
    extractor = make_recipe(method, settings=settings).extractor
    codes = np.arange(3)
    return [with_overview(extractor.fresh().fit(crops(1, seed=s)[0], codes)) for s in range(3)]


@pytest.mark.parametrize("method", ["auto", "teisf", "zhang", "lazebnik", "lbp-var", "lbp"])
def test_each_fit_gets_its_own_features(method):
    fits = fits_of(method, **({"n_textons": 4} if method in ("auto", "teisf", "zhang") else {}))
    picture = open_picture(crops(1, side=100, half=1)[0][1])
    for fit, together in zip(fits, extract_each(fits, picture), strict=True):
        for rows, alone in zip(together, fit.extract(picture), strict=True):
            assert_allclose(rows, alone, rtol=0, atol=0)


def test_a_picture_is_described_once(monkeypatch):
    fits, picture = fits_of("vz-mr8", n_textons=4), open_picture(crops(1)[0][0])
    calls, on_grid = [], MR8.on_grid
    monkeypatch.setattr(MR8, "on_grid", lambda *given: calls.append(1) or on_grid(*given))
    extract_each(fits, picture)
    assert len(calls) == 1
