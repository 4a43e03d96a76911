import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from toys import CONV, MLP, clouds, pictures

import paceline
from paceline.sklearn import PacelineClassifier, PacelineRegressor


@parametrize_with_checks([PacelineClassifier(), PacelineRegressor()])
def test_they_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_processes_finds_what_works():
    wine = load_wine()
    grid = {
        "pacelineclassifier__learning_rate": np.array([1e-9, 1e-2]),
        "pacelineclassifier__hidden_layer_sizes": [(8,), (16, 16)],
    }
    pipeline = make_pipeline(StandardScaler(), PacelineClassifier(epochs=30))
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2)
    search.fit(wine.data, wine.target_names[wine.target])
    assert search.best_params_["pacelineclassifier__learning_rate"] == 1e-2
    assert search.best_score_ > 0.9
    assert search.predict(wine.data[:1]).tolist() == ["class_0"]


def test_the_regressor_does_about_as_well_as_a_linear_one_on_diabetes():
    assert cross_val_score(PacelineRegressor(), *load_diabetes(return_X_y=True)).mean() > 0.42


def test_it_takes_a_recipe_and_images():
    x, y = pictures()
    assert PacelineClassifier(CONV).fit(x, y).score(x, y) == 1


def test_a_recipe_for_the_other_task_is_refused():
    with pytest.raises(paceline.InputError, match="needs a recipe for regression"):
        PacelineRegressor(MLP).fit(*clouds())
