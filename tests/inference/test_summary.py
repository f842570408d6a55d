from plantnet.inference.results import Prediction
from plantnet.inference.summary import summarise


def plot(sure, unfamiliar):
    reasons = [None] * sure + ["unfamiliar"] * unfamiliar
    photos = [Prediction(None, "healthy", 0.9, bool(r), {}, r, 0.5) for r in reasons]
    return summarise(photos, ["healthy", "blight"], [])


def test_a_minority_of_sure_photos_does_not_speak_for_the_plot():
    assert [share.count for share in plot(3, 3).shares] == [3, 0]
    assert plot(1, 59).shares == [] and plot(1, 59).unfamiliar == 59
