"""A run's memory of its photos. For format 1, which kept none, it is made from the photos."""

import pandas as pd

from plantnet.errors import InputError
from plantnet.field.reading import Reader
from plantnet.inference.setting import reference_values
from plantnet.models.calibrated import CalibratedModel
from plantnet.models.discriminant import Moments
from plantnet.runs.folder import RunFolder
from plantnet.runs.memory import Examples, Memory
from plantnet.scoring.readouts import familiar_sample, predict_table


def recall(run: RunFolder, model: CalibratedModel, reader: Reader) -> Memory:
    """It also gives a model of format 1 its validation novelty."""
    if run.read_metrics().format > 1:
        return Memory.load(run)
    from plantnet.runs.photos import data_of, stored_split  # they import Lightning, which is slow

    def examples(photos: pd.DataFrame) -> Examples:
        readout = reader.read(photos)
        answers = predict_table([model], photos, [readout])
        return Examples.of(answers, model.classes, readout.embeddings)

    try:
        data, size = data_of(run), model.network.size
        train, val, test = (stored_split(run, s, data, size) for s in ("train", "val", "test"))
    except InputError as error:
        reason = str(error).partition("; ")[0]
        raise InputError(
            f"{run.path} is from plantnet 0.2, so adapting it needs its own photos ({reason}); "
            "put them back where they were, or train it again."
        ) from None
    learned = examples(familiar_sample(train))
    moments = Moments.of(learned.embeddings, learned.targets, len(model.classes))
    validation = examples(val).sample()
    model.settings["validation_novelty"] = reference_values(validation.novelty.numpy())
    return Memory(moments, validation, examples(test).sample() if len(test) else validation)
