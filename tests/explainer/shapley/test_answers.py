import numpy as np

from explainer.shapley.answers import doubts, kinds_of_answer


def test_worths_that_are_about_equal_are_one_kind_of_answer():
    kinds = kinds_of_answer(np.array([0.2, 1.0, 0.6, 0.601, 0.2]))
    assert kinds.tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 0], [1, 0, 0]]


def test_a_constant_game_has_one_kind_and_the_same_doubt_everywhere():
    kinds = kinds_of_answer(np.full(3, 0.4))
    assert kinds.shape == (3, 1)
    first, *others = doubts(kinds, np.array([0.4]))
    assert first > 0
    assert others == [first, first]


def test_doubt_between_two_answers_grows_with_the_gap_between_their_worths():
    predictions = np.array([[1.1, -0.1, 0], [0.5, 0.5, 0], [0.5, 0, 0.5]])
    certain, near, far = doubts(predictions, np.array([0.2, 0.3, 1.0]))
    assert 0 < certain < near < far


def test_a_prediction_that_overshoots_a_certain_answer_is_in_doubt():
    on_it, past_it = doubts(np.array([[0.0, 1.0], [-0.3, 1.3]]), np.array([0.2, 1.0]))
    assert past_it > 2 * on_it
