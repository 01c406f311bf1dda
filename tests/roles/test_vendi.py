import numpy as np
import pytest

import manyturn as mt
from manyturn.diversity import vendi_from_similarities, vendi_score


def test_the_values_that_its_authors_give():
    assert vendi_from_similarities([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]) == pytest.approx(2.1573, abs=1e-4)
    points = np.array([0, 0, 10, 10, 20, 20])
    assert vendi_from_similarities(np.exp(-abs(points[:, None] - points))) == pytest.approx(2.9999, abs=1e-4)


def test_vectors_give_the_score_of_their_cosines():
    assert vendi_score([[2, 0, 0], [0.9, np.sqrt(0.19), 0], [0, 0, 5], [0, 0, 0]]) == pytest.approx(
        2.1573, abs=1e-4
    )
    assert vendi_score(np.ones((9, 4))) == pytest.approx(1)
    assert vendi_score(np.eye(7)) == pytest.approx(7)


def test_what_has_no_score():
    assert np.isnan(vendi_score([]))
    with pytest.raises(mt.InputError, match="ones on its diagonal"):
        vendi_from_similarities([[2, 0], [0, 2]])
